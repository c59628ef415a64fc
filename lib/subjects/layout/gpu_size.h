/* SPDX-License-Identifier: Apache-2.0 */
/* The GPU memory that a layout must fit, so that no fix or plan breaks the memory subject's rule.
 */
#pragma once

#include "subjects/layout/layout.h"

#define FLOOR_RULE_ID "memory.floor"

extern const struct policy_key gpu_size_keys[];

/* The largest GPU that the job can get, or has. 0 if that is unknown. */
uint64_t gpu_size_of(const struct context *context);

/* Why that size may not be the one that LAYOUT runs on, or NULL. */
const char *gpu_size_caveat(const struct context *context, const struct layout *layout);

/*
 * Gives LAYOUT, which has the job's declared figures, its floor if it has one, and the GPU size
 * that a fix or a plan must respect.
 */
void gpu_size_apply(const struct context *context, struct layout *layout);

/* The same for a command's figures. What the job declares in --train-memory overrides them. */
void gpu_size_apply_to_run(const struct context *context, struct layout *layout);
