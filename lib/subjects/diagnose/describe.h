/* SPDX-License-Identifier: Apache-2.0 */
/* Puts groups of ranks, and a step's progress, into words. */
#pragma once

#include "model/findings.h"
#include "subjects/diagnose/groups.h"

/* "40 s", "5 min" or "3 h 20 min". */
struct quoted describe_duration(uint64_t ms);

/* Adds "after step 5210", or "before the first step". */
void describe_step(const struct groups *groups, struct text *out);

/* Adds "the last large write was 12 min ago, after step 5000", or that there was none. */
void describe_write(const struct groups *groups, struct text *out);

/* Adds "rank 41 on n6 is stuck at data.py:30, waiting for its DataLoader". */
void describe_group(const struct groups *groups, const struct group *group, struct text *out);

/* Adds a finding of RULE for the ranks that nobody reports, and for each of the first groups. */
void describe_groups(const struct groups *groups, const struct rule *rule, struct findings *out);
