/* SPDX-License-Identifier: Apache-2.0 */
/* sbatch --train-rehearse. */
#pragma once

#include "model/facts.h"
#include "plugin/plugin.h"
#include "policy/policy.h"

/* In sbatch, for a job's first component: adds a rehearsal to JOB if its owner asks for one. */
void rehearse_if_asked(const struct plugin_args *args, const struct policy *policy,
		       struct facts *job);
