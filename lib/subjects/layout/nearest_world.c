/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/search.h"

#include "subjects/layout/divisors.h"
#include "subjects/layout/floor.h"

#define BATCH_RULES (BIT(RULE_BATCH_DIVISIBLE) | BIT(RULE_BATCH_PRODUCT))

/* Under HSDP, what the world must be a multiple of for its shard groups to be alike. */
static uint64_t groups_of(const struct layout *layout)
{
	const uint64_t replicas = floor_replicas(layout);
	struct layout is;

	if (replicas == 1)
		return 1;
	is = layout_derive(layout);
	return times(replicas, layout_replica(&is));
}

unsigned layout_faults(const struct layout *layout, unsigned rules)
{
	const unsigned broken = layout_broken(layout, rules);

	if (!(rules & FLOOR_RULE) || !layout->gpu_memory)
		return broken;
	if (floor_is_over(layout) || layout->world % groups_of(layout))
		return broken | FLOOR_RULE;
	return broken;
}

struct hunt {
	struct layout layout;
	unsigned rules;
	struct world_range range;
	uint64_t from, best;
	bool upwards;
};

static void try_units(struct hunt *hunt, uint64_t units)
{
	bool beyond = hunt->upwards ? units < hunt->from || (hunt->best && units >= hunt->best)
				    : units > hunt->from || units <= hunt->best;

	if (beyond || !units || units < hunt->range.min || units > hunt->range.max)
		return;
	hunt->layout.world = times(units, hunt->range.ranks);
	if (!layout_faults(&hunt->layout, hunt->rules))
		hunt->best = units;
}

/* The fewest units that hold WORLD. */
static void try_world(struct hunt *hunt, uint64_t world)
{
	try_units(hunt, world / hunt->range.ranks + (world % hunt->range.ranks != 0));
}

/* The fewest units, from LEAST, at which the floor is low enough; past the range if there are none.
 */
static uint64_t first_under_floor(struct layout layout, struct world_range range, uint64_t least)
{
	uint64_t most = range.max;

	layout.world = times(most, range.ranks);
	if (floor_is_over(&layout))
		return most + 1;
	while (least < most) {
		const uint64_t middle = least + (most - least) / 2;

		layout.world = times(middle, range.ranks);
		if (floor_is_over(&layout))
			least = middle + 1;
		else
			most = middle;
	}
	return least;
}

uint64_t nearest_world(const struct layout *layout, unsigned rules, struct world_range range,
		       uint64_t from, bool upwards)
{
	struct hunt hunt = { *layout, rules, range, from, 0, upwards };
	struct layout is = layout_derive(layout);
	uint64_t replica = layout_replica(&is), multiple = range.ranks, step;
	struct divisors dps;

	if (rules & FLOOR_RULE && layout->gpu_memory) {
		multiple = least_common_multiple(multiple, groups_of(layout));
		if (upwards)
			hunt.from = from = first_under_floor(*layout, range, from);
	}
	if (upwards && from > range.max)
		return 0;
	try_units(&hunt, from);
	try_world(&hunt, times(replica, layout->dp ? layout->dp : 1));

	/* Without a global batch, the worlds that fit are the multiples of one number. */
	if (rules & BIT(RULE_LAYOUT_WORLD))
		multiple = least_common_multiple(multiple, replica);
	if (rules & BIT(RULE_EXPERT_WORLD))
		multiple = least_common_multiple(multiple, times(times(is.etp, is.ep), is.pp));
	step = multiple / range.ranks;
	try_units(&hunt, times(from / step + upwards, step));

	/* With one, dp is among its divisors. */
	divisors_find(rules & BATCH_RULES ? layout->global_batch : 0, &dps);
	for (size_t i = 0; i < dps.count; i++)
		try_world(&hunt, times(replica, dps.of[i]));
	return hunt.best;
}
