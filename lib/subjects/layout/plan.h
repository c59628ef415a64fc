/* SPDX-License-Identifier: Apache-2.0 */
/* Lists the layouts that pass for a model, a batch and some nodes, the best first. */
#pragma once

#include "subjects/layout/layout.h"

#define PLAN_ROWS_MAX 200000

struct plan_row {
	uint64_t nodes;			/* 0 if the job's size is not a matter of nodes */
	uint64_t figure[FIGURE_LAYERS]; /* the LAYOUT_FIGURES, with all that follows from them */
	figure_set chosen;		/* the figures that a job must give to get this layout */
	uint64_t replica;		/* its GPUs */
	int idle;			/* as layout_idle_percent() */
	unsigned advice;		/* the rules that would warn */
	uint64_t floor;			/* in bytes, if the plan has floors */
	bool tight;			/* the floor leaves little room for activations */
	bool is_variant;		/* of a better row, from which only its vpp differs */
};

struct plan {
	struct plan_row *rows; /* the caller frees them */
	size_t count;
	bool has_floors;
	uint64_t gpu_memory;		/* which no floor is above; 0 if unknown */
	uint64_t assumed[FIGURE_COUNT]; /* the MEMORY_FIGURES that the floors rest on */
	unsigned bits;			/* that those keep on GPUs for each parameter */
	bool lacks_pipelines;		/* which its way of sharding rules out */
};

/* Fails if the job's GPUs can't be counted. */
int plan_make(const struct context *context, struct plan *out, struct error *error);
