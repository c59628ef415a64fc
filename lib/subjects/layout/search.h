/* SPDX-License-Identifier: Apache-2.0 */
/* Searches among layouts: for the nearest world, the nearest that pass, or all that do. */
#pragma once

#include "subjects/layout/layout.h"

/* In a search, the memory floor is one more rule, and the last to be fixed. */
#define FLOOR_RULE BIT(31)

/* As layout_broken(), for RULES that may hold FLOOR_RULE. */
unsigned layout_faults(const struct layout *layout, unsigned rules);

/* The worlds that a request can give: from `min` to `max` units (nodes, say) of `ranks` each. */
struct world_range {
	uint64_t ranks, min, max;
};

/*
 * The unit count in RANGE nearest to FROM, going up or down and FROM included, whose world passes
 * RULES with the layout's other figures as they are. 0 if there is none. Takes no time to speak of
 * however wide the range is.
 */
uint64_t nearest_world(const struct layout *layout, unsigned rules, struct world_range range,
		       uint64_t from, bool upwards);

#define FIX_WAYS_MAX 2

struct fix_request {
	const struct layout *layout;
	unsigned rules;	   /* that a fix must pass; usually the framework's `refuses` */
	figure_set frozen; /* figures that a fix must leave alone */

	/* The ways to change the world, such as by nodes or by GPUs. With none, it stays. */
	struct world_range ways[FIX_WAYS_MAX];
	size_t way_count;
	bool world_must_change; /* the present one can't be had, whatever the rules say */
};

struct layout_fix {
	struct layout layout; /* the job's, with the changes made */
	figure_set changed;   /* the figures that differ */
	size_t way;	      /* if the world is among them: by which way, and to how many units */
	uint64_t units;
};

/*
 * Finds up to FIXES_MAX layouts that pass the rules and the floor, fewest changes first and then
 * nearest. The model's figures never change, only the floor brings in sharding or a new kind of
 * parallelism, and no change in a fix can be left out. Returns how many it found.
 */
size_t layout_fix(const struct fix_request *request, struct layout_fix fixes[static FIXES_MAX]);

/*
 * Calls VISIT with each layout, on each world of RANGE, that passes RULES, until it returns false.
 * The figures that GIVEN declares stay. tp and pp are tried freely; cp only with a sequence length,
 * ep only with experts, and vpp only with layers. With a global batch alone, the micro-batch is 1.
 */
void layout_plan(const struct layout *given, unsigned rules, struct world_range range,
		 bool (*visit)(const struct layout *layout, uint64_t units, void *data),
		 void *data);
