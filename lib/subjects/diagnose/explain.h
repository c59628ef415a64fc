/* SPDX-License-Identifier: Apache-2.0 */
/* Puts the cause of a step's failure into findings. */
#pragma once

#include "model/findings.h"
#include "subjects/diagnose/cause.h"

void explain_cause(const struct exit_facts *exit_facts, const struct cause *cause,
		   struct findings *out);
