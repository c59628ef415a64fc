/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A beam search. Each round takes the most promising layouts so far, and changes one more figure
 * in each, among the figures of the first rule that it still breaks.
 */
#include "subjects/layout/search.h"

#include <stdlib.h>

#include "subjects/layout/divisors.h"
#include "subjects/layout/floor.h"
#include "subjects/layout/framework.h"

#define BEAM 8
#define NEAR_DIVISORS 12 /* how many to try on each side of a figure */

/* The figures that can lower a memory floor. */
#define FLOOR_FIGURES                                                                              \
	(FIGURE(WORLD) | FIGURE(TP) | FIGURE(PP) | FIGURE(EP) | FIGURE(SHARD) | FIGURE(REPLICAS))

/* Fewer changes count for more than fewer warnings, and those for more than distance. */
#define COST_OF_CHANGE 1000.0
#define COST_OF_WARNING 100.0

struct attempt {
	struct layout_fix fix;
	unsigned broken;
	double cost;
};

/* The best attempts so far, cheapest first. */
struct ranking {
	struct attempt items[BEAM];
	size_t count;
};

struct search {
	const struct fix_request *request;
	struct layout start; /* derived */
	unsigned warning_rules, warnings_at_start;
	struct ranking found, frontier, next;
	struct divisors of_world, of_batch, of_model[FIGURE_PARAMS];
};

static int count_bits(figure_set bits)
{
	return __builtin_popcountll(bits);
}

static unsigned still_broken(const struct search *search, const struct layout_fix *fix)
{
	unsigned broken = layout_faults(&fix->layout, search->request->rules | FLOOR_RULE);

	if (search->request->world_must_change && !(fix->changed & FIGURE_BIT(FIGURE_WORLD)))
		broken |= BIT(RULE_LAYOUT_WORLD);
	return broken;
}

/* Relative distance. Parallel sizes weigh more: they change memory use and checkpoints. */
static double distance(const struct search *search, const struct layout_fix *fix)
{
	double total = COST_OF_CHANGE * count_bits(fix->changed & MEMORY_FIGURES);

	FOR_EACH_FIGURE(figure, LAYOUT_FIGURES) {
		double was = (double)search->start.figure[figure];
		double now = (double)fix->layout.figure[figure];
		double weight = FIGURE_BIT(figure) & SIZE_FIGURES ? 2 : 1;

		if (fix->changed & FIGURE_BIT(figure) && was > 0)
			total +=
				COST_OF_CHANGE + weight * (now > was ? now - was : was - now) / was;
	}
	return total;
}

static bool same_fix(const struct layout_fix *a, const struct layout_fix *b)
{
	return !memcmp(a->layout.figure, b->layout.figure, sizeof(a->layout.figure));
}

/* Keeps at most two attempts that change the same figures, so that the user has a real choice. */
static void rank(struct ranking *ranking, const struct attempt *attempt, size_t limit)
{
	size_t at = 0, twins = 0, drop = limit - 1;

	for (size_t i = 0; i < ranking->count; i++) {
		const struct attempt *other = &ranking->items[i];

		if (same_fix(&other->fix, &attempt->fix))
			return;
		at += other->cost <= attempt->cost;
		if (other->fix.changed == attempt->fix.changed && ++twins == 2)
			drop = i;
	}
	if (at > drop)
		return;
	if (drop >= ranking->count)
		drop = ranking->count++;
	memmove(&ranking->items[at + 1], &ranking->items[at], (drop - at) * sizeof(*attempt));
	ranking->items[at] = *attempt;
}

/* Takes back each change that the fix passes without. */
static void prune(const struct search *search, struct layout_fix *fix)
{
	for (figure_set left = fix->changed; left;) {
		int figure = __builtin_ctzll(left);
		struct layout_fix without = *fix;

		left &= ~FIGURE_BIT(figure);
		without.layout.figure[figure] = search->request->layout->figure[figure];
		without.changed &= ~FIGURE_BIT(figure);
		if (!still_broken(search, &without)) {
			*fix = without;
			left = fix->changed; /* which may have freed an earlier one */
		}
	}
}

/* Puts an attempt among the fixes, or among those to go on from. */
static void enter(struct search *search, struct attempt *attempt, double handicap)
{
	unsigned new_warnings;
	bool is_tight;

	if (!attempt->broken)
		prune(search, &attempt->fix);
	new_warnings = layout_broken(&attempt->fix.layout, search->warning_rules) &
		       ~search->warnings_at_start;
	is_tight = !(attempt->broken & FLOOR_RULE) && floor_is_tight(&attempt->fix.layout);
	attempt->cost = distance(search, &attempt->fix) +
			COST_OF_WARNING * (count_bits(new_warnings) + is_tight) +
			COST_OF_CHANGE * count_bits(attempt->broken) + handicap;
	if (attempt->broken)
		rank(&search->next, attempt, BEAM);
	else
		rank(&search->found, attempt, FIXES_MAX);
}

/* Some faults take several changes. These are the ones worth making though the rule stays broken.
 */
static bool clears_the_way(const struct search *search, unsigned target, enum figure figure,
			   uint64_t value)
{
	uint64_t was = search->start.figure[figure];

	if (target == FLOOR_RULE)
		return FIGURE_BIT(figure) & MEMORY_FIGURES || (figure == FIGURE_TP && value > was);
	if (figure == FIGURE_WORLD || figure == FIGURE_GLOBAL_BATCH || value >= was)
		return false;
	return value == 1 || (FIGURE_BIT(figure) & SIZE_FIGURES &&
			      value == greatest_common_divisor(was, search->start.world));
}

/* Nobody would run a tp that can't split the MLP, or that newly reaches across nodes. */
static bool is_usable_tp(const struct layout *start, uint64_t tp)
{
	const uint64_t usual_node = 8, per_node = start->gpus_per_node;

	if (start->ffn % tp)
		return false;
	if (per_node && start->world > per_node)
		return per_node % tp == 0 || (tp < start->tp && tp % per_node == 0);
	return tp < start->tp || tp <= (per_node ? per_node : usual_node);
}

static void try_value(struct search *search, const struct attempt *from, enum figure figure,
		      uint64_t value)
{
	struct attempt attempt = *from;
	unsigned target = from->broken & -from->broken;

	if (!value || value > COUNT_MAX ||
	    (value == from->fix.layout.figure[figure] && figure != FIGURE_WORLD))
		return;
	if (figure == FIGURE_TP && !is_usable_tp(&search->start, value))
		return;
	attempt.fix.layout.figure[figure] = value;
	attempt.fix.changed |= FIGURE_BIT(figure);
	attempt.broken = still_broken(search, &attempt.fix);
	if (!(attempt.broken & target))
		enter(search, &attempt, 0);
	else if (clears_the_way(search, target, figure, value))
		enter(search, &attempt, COST_OF_CHANGE / 2);
}

static void try_divisors(struct search *search, const struct attempt *from, enum figure figure,
			 const struct divisors *divisors)
{
	size_t above = 0;

	while (above < divisors->count && divisors->of[above] < search->start.figure[figure])
		above++;
	for (size_t i = above > NEAR_DIVISORS ? above - NEAR_DIVISORS : 0;
	     i < divisors->count && i < above + NEAR_DIVISORS; i++)
		try_value(search, from, figure, divisors->of[i]);
}

static void try_multiples(struct search *search, const struct attempt *from, enum figure figure,
			  uint64_t step)
{
	uint64_t below = step ? from->fix.layout.figure[figure] / step : 0;

	try_value(search, from, figure, times(below, step));
	try_value(search, from, figure, times(below + 1, step));
}

/* The rule in hand and those before it. A batch can be changed to suit the floor's world. */
static unsigned rules_so_far(unsigned rules, unsigned broken)
{
	if (broken == FLOOR_RULE)
		return FLOOR_RULE | (rules & (BIT(RULE_LAYOUT_WORLD) | BIT(RULE_EXPERT_WORLD)));
	return rules & ((broken & -broken) * 2 - 1);
}

/*
 * For each way: the nearest worlds that pass everything, with a floor of at most FLOOR_MAX, and
 * those that pass the rule in hand.
 */
static void try_worlds(struct search *search, const struct attempt *from, uint64_t floor_max)
{
	const struct fix_request *request = search->request;
	const unsigned all = request->rules | FLOOR_RULE,
		       so_far = rules_so_far(request->rules, from->broken);
	struct layout layout = from->fix.layout;
	struct attempt attempt = *from;

	layout.gpu_memory = floor_max;
	for (size_t way = 0; way < request->way_count; way++) {
		struct world_range range = request->ways[way];
		uint64_t now = request->layout->world / range.ranks;

		for (int turn = 0; turn < 4; turn++) {
			bool upwards = turn % 2;

			attempt.fix.way = way;
			attempt.fix.units = nearest_world(&layout, turn < 2 ? all : so_far, range,
							  upwards	    ? now + 1
							  : now < range.max ? now
									    : range.max,
							  upwards);
			try_value(search, &attempt, FIGURE_WORLD,
				  times(attempt.fix.units, range.ranks));
		}
	}
}

static void try_size(struct search *search, const struct attempt *from, enum figure size)
{
	static const enum figure splits[] = {
		[FIGURE_TP] = FIGURE_HEADS,  [FIGURE_PP] = FIGURE_LAYERS,
		[FIGURE_CP] = FIGURE_SEQ,    [FIGURE_EP] = FIGURE_EXPERTS,
		[FIGURE_ETP] = FIGURE_HEADS, [FIGURE_VPP] = FIGURE_LAYERS,
	};
	uint64_t was = search->start.figure[size];

	if (was == 1 ||
	    (size == FIGURE_ETP && search->start.ep == 1 && !search->request->layout->etp))
		return;
	try_value(search, from, size, 1);
	try_value(search, from, size, was / 2);
	try_divisors(search, from, size, &search->of_model[splits[size]]);
	if (size != FIGURE_VPP)
		try_divisors(search, from, size, &search->of_world);
}

/* Where the model's figures are unknown, a size that nearly every large model allows. */
static uint64_t largest_size(const struct layout *layout, enum figure size)
{
	if (size == FIGURE_TP)
		return layout->heads ? layout->heads : 8;
	if (size == FIGURE_PP)
		return layout->layers ? layout->layers : 16;
	return layout->experts;
}

/* The floor may ask for a kind of parallelism that the job doesn't have yet. */
static void try_larger_size(struct search *search, const struct attempt *from, enum figure size)
{
	const struct layout *start = &search->start;
	const uint64_t most = largest_size(start, size);

	for (uint64_t value = 2 * start->figure[size]; value <= most; value *= 2)
		try_value(search, from, size, value);
	for (size_t i = 0; i < search->of_world.count && search->of_world.of[i] <= most; i++)
		if (search->of_world.of[i] > start->figure[size])
			try_value(search, from, size, search->of_world.of[i]);
}

static void lower_floor(struct search *search, const struct attempt *from, figure_set open)
{
	const struct layout *layout = &from->fix.layout;

	if (open & FIGURE(WORLD)) {
		try_worlds(search, from, layout->gpu_memory);
		try_worlds(search, from, floor_with_room(layout->gpu_memory));
	}
	FOR_EACH_FIGURE(size, open & SIZE_FIGURES)
		try_larger_size(search, from, size);
	for (enum shard shard = SHARD_ZERO1; open & FIGURE(SHARD) && shard <= SHARD_FSDP; shard++)
		if (floor_can_shard(layout, shard))
			try_value(search, from, FIGURE_SHARD, shard);
	for (uint64_t fewer = floor_replicas(layout) / 2; open & FIGURE(REPLICAS) && fewer;
	     fewer /= 2)
		try_value(search, from, FIGURE_REPLICAS, fewer);
}

static uint64_t or_one(uint64_t figure)
{
	return figure ? figure : 1;
}

static void try_batch_figure(struct search *search, const struct attempt *from, enum figure figure)
{
	const struct layout *given = &from->fix.layout;
	struct layout is = layout_derive(given);
	uint64_t samples = times(or_one(given->micro_batch), or_one(is.dp));
	uint64_t group = is.microbatch_group ? is.microbatch_group : is.pp;
	uint64_t step = times(samples, or_one(given->grad_accum));

	if (figure == FIGURE_GLOBAL_BATCH) {
		try_value(search, from, figure, step);
		try_multiples(search, from, figure, step);
		try_multiples(search, from, figure, times(samples, group));
		try_value(search, from, figure, times(samples, is.pp - 1));
		return;
	}
	try_divisors(search, from, figure, &search->of_batch);
	if (figure == FIGURE_DP) {
		try_value(search, from, figure, given->world / layout_replica(&is));
	} else if (figure == FIGURE_GRAD_ACCUM) {
		try_value(search, from, figure, given->global_batch / samples);
		try_multiples(search, from, figure, group);
		try_value(search, from, figure, is.pp - 1);
	}
}

static void expand(struct search *search, const struct attempt *from)
{
	figure_set open = ~from->fix.changed & ~search->request->frozen;

	if (from->broken == FLOOR_RULE) {
		lower_floor(search, from, open & FLOOR_FIGURES);
		return;
	}
	open &= layout_rule_figures(__builtin_ctzll(from->broken));
	FOR_EACH_FIGURE(figure, LAYOUT_FIGURES) {
		if (!(open & FIGURE_BIT(figure)))
			continue;
		if (figure == FIGURE_WORLD)
			try_worlds(search, from, from->fix.layout.gpu_memory);
		else if (FIGURE_BIT(figure) & SIZE_FIGURES)
			try_size(search, from, figure);
		else if (from->fix.layout.figure[figure])
			try_batch_figure(search, from, figure);
	}
}

static void prepare(struct search *search, const struct fix_request *request)
{
	const struct layout *layout = request->layout;

	search->request = request;
	search->start = layout_derive(layout);
	search->start.dp = layout->dp;
	search->warning_rules =
		(search->start.framework->warns | search->start.framework->refuses) &
		~request->rules;
	search->warnings_at_start = layout_broken(layout, search->warning_rules);
	divisors_find(layout->world, &search->of_world);
	divisors_find(layout->global_batch, &search->of_batch);
	FOR_EACH_FIGURE(figure, MODEL_FIGURES & ~COUNT_FIGURES)
		divisors_find(layout->figure[figure], &search->of_model[figure]);
	search->found.count = search->next.count = 0;
}

/* One round past the first success, so that a lone far fix has nearer company. */
static void run_rounds(struct search *search)
{
	bool last_round = false;

	while (search->next.count && search->found.count < FIXES_MAX && !last_round) {
		last_round = search->found.count > 0;
		search->frontier = search->next;
		search->next.count = 0;
		for (size_t i = 0; i < search->frontier.count; i++)
			expand(search, &search->frontier.items[i]);
	}
}

/* Where near changes only lead to new faults: with every size at 1, just the batch can be wrong. */
static void start_from_plain(struct search *search, const struct attempt *first)
{
	struct attempt plain = *first;

	FOR_EACH_FIGURE(size, SIZE_FIGURES) {
		if (plain.fix.layout.figure[size] > 1 &&
		    !(search->request->frozen & FIGURE_BIT(size))) {
			plain.fix.layout.figure[size] = 1;
			plain.fix.changed |= FIGURE_BIT(size);
		}
	}
	plain.broken = still_broken(search, &plain.fix);
	if (plain.fix.changed)
		enter(search, &plain, 0);
}

/* The largest power of two, up to MOST, that splits PARTS evenly. Any splits an unknown 0. */
static uint64_t even_split(uint64_t parts, uint64_t most)
{
	uint64_t size = 1;

	while (2 * size <= most && parts % (2 * size) == 0)
		size *= 2;
	return size;
}

static void preset(const struct search *search, struct attempt *attempt, enum figure figure,
		   uint64_t value)
{
	if (value == search->start.figure[figure] || search->request->frozen & FIGURE_BIT(figure))
		return;
	attempt->fix.layout.figure[figure] = value;
	attempt->fix.changed |= FIGURE_BIT(figure);
}

/* Where the floor needs several changes at once: split the model as far as it goes, then prune. */
static void start_from_split(struct search *search, const struct attempt *first)
{
	const struct layout *start = &search->start;
	const uint64_t node = start->gpus_per_node ? start->gpus_per_node : 8;
	const uint64_t splits = greatest_common_divisor(start->heads, start->ffn);
	struct attempt split = *first;

	for (enum shard shard = SHARD_ZERO1; shard <= SHARD_FSDP; shard++)
		if (floor_can_shard(start, shard))
			preset(search, &split, FIGURE_SHARD, shard);
	preset(search, &split, FIGURE_TP, even_split(greatest_common_divisor(splits, node), node));
	preset(search, &split, FIGURE_PP,
	       even_split(start->layers, largest_size(start, FIGURE_PP)));
	split.broken = still_broken(search, &split.fix);
	if (split.fix.changed)
		enter(search, &split, 0);
}

size_t layout_fix(const struct fix_request *request, struct layout_fix fixes[static FIXES_MAX])
{
	struct search *search = malloc(sizeof(*search));
	struct attempt first = { .fix.layout = *request->layout };
	size_t count;

	if (!search)
		return 0;
	prepare(search, request);
	first.fix.layout.world_text = NULL;
	first.broken = still_broken(search, &first.fix);
	if (first.broken)
		enter(search, &first, 0);
	run_rounds(search);
	if (first.broken && !search->found.count) {
		start_from_plain(search, &first);
		run_rounds(search);
	}
	if (first.broken && !search->found.count && search->start.gpu_memory) {
		start_from_split(search, &first);
		run_rounds(search);
	}
	for (count = 0; count < search->found.count; count++)
		fixes[count] = search->found.items[count].fix;
	free(search);
	return count;
}
