/* SPDX-License-Identifier: Apache-2.0 */
/* Judges whether a running step hangs, and says where the ranks of one that ended were. */
#pragma once

#include "model/findings.h"
#include "subjects/diagnose/groups.h"

/* Adds diagnose.stall or diagnose.timeout, or nothing. */
void stall_check(const struct roll *roll, struct findings *out);

/* For a step that Slurm or its owner has ended. */
void stall_explain_stop(const struct roll *roll, struct findings *out);

/* For a step in which a rank has failed: says where the ranks are that have not ended. */
void stall_explain_survivors(const struct roll *roll, bool is_running, struct findings *out);
