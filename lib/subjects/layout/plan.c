/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "subjects/layout/declared.h"
#include "subjects/layout/floor.h"
#include "subjects/layout/framework.h"
#include "subjects/layout/search.h"

#define NODE_COUNTS_MAX 65536

static bool keep(const struct layout *layout, uint64_t nodes, void *data)
{
	struct plan *plan = data;
	const struct layout is = layout_derive(layout);
	struct plan_row *row = &plan->rows[plan->count];

	if (is.pp > 1 && !floor_allows_pipeline(layout)) {
		plan->lacks_pipelines = true;
		return true;
	}
	plan->count++;
	*row = (struct plan_row){ .nodes = nodes,
				  .chosen = FIGURE(TP) | FIGURE(PP),
				  .replica = layout_replica(&is),
				  .idle = layout_idle_percent(&is),
				  .advice = layout_broken(layout,
							  ADVICE_RULES & is.framework->warns) };
	row->floor = plan->has_floors ? floor_of(layout).bytes : 0;
	row->tight = plan->gpu_memory && row->floor > floor_with_room(plan->gpu_memory);
	memcpy(row->figure, is.figure, sizeof(row->figure));
	FOR_EACH_FIGURE(size, FIGURE(CP) | FIGURE(EP) | FIGURE(VPP))
		if (is.figure[size] > 1)
			row->chosen |= FIGURE_BIT(size);
	return plan->count < PLAN_ROWS_MAX;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * Distinct choices come before variants. Among either, those with room for activations come first,
 * then those with no warning, then by nodes, then the least split.
 */
static int by_merit(const void *left, const void *right)
{
	const struct plan_row *a = left, *b = right;
	const int orders[] = { ORDER(a->is_variant, b->is_variant),   ORDER(a->tight, b->tight),
			       ORDER(a->advice != 0, b->advice != 0), ORDER(a->nodes, b->nodes),
			       ORDER(a->replica, b->replica),	      ORDER(a->idle, b->idle) };

	for (size_t i = 0; i < COUNT_OF(orders); i++)
		if (orders[i])
			return orders[i];
	FOR_EACH_FIGURE(size, SIZE_FIGURES & ~FIGURE(TP) & ~FIGURE(PP))
		if (a->figure[size] != b->figure[size])
			return ORDER(a->figure[size], b->figure[size]);
	return ORDER(a->figure[FIGURE_PP], b->figure[FIGURE_PP]);
}

static bool differ_only_in_vpp(const struct plan_row *a, const struct plan_row *b)
{
	FOR_EACH_FIGURE(size, (SIZE_FIGURES | FIGURE(WORLD)) & ~FIGURE(VPP))
		if (a->figure[size] != b->figure[size])
			return false;
	return true;
}

/* Rows that differ only in vpp are found one after the other. All but the best are variants. */
static void mark_variants(struct plan *plan)
{
	struct plan_row *best = plan->rows;

	for (struct plan_row *row = plan->rows + 1; row < plan->rows + plan->count; row++) {
		if (!differ_only_in_vpp(best, row)) {
			best = row;
		} else if (by_merit(row, best) < 0) {
			best->is_variant = true;
			best = row;
		} else {
			row->is_variant = true;
		}
	}
}

int plan_make(const struct context *context, struct plan *out, struct error *error)
{
	const struct job_size *size = &context->size;
	struct world_range range = { size->per_node, size->min_nodes, size->max_nodes };
	struct job_layout declared;
	const struct layout *given = &declared.layout;
	const struct framework *framework;
	bool by_nodes;

	*out = (struct plan){ 0 };
	job_layout_of(context, &declared);
	framework = framework_or_none(given->framework);
	by_nodes = !declared.world_declared && range.ranks && range.min;
	if (!by_nodes)
		range = (struct world_range){ given->world, 1, 1 };
	if (!range.ranks)
		return error_set(error, "plan needs to count the GPUs: give --nodes and "
					"--gpus-per-node, or --gpus");
	if (range.max - range.min >= NODE_COUNTS_MAX)
		return error_set(error, "a range may hold at most %d node counts", NODE_COUNTS_MAX);
	if (size->max_gpus && given->world > size->max_gpus)
		return error_set(error, "--train-world is more than the job's %" PRIu64 " GPUs",
				 size->max_gpus);
	out->rows = calloc(PLAN_ROWS_MAX, sizeof(*out->rows));
	if (!out->rows)
		return error_set(error, "out of memory");

	out->has_floors = given->holder != NULL;
	out->gpu_memory = given->gpu_memory;
	if (out->has_floors) {
		const struct floor floor = floor_of(given);

		out->bits = floor.whole_bits + floor.sharded_bits;
		FOR_EACH_FIGURE(figure, MEMORY_FIGURES)
			out->assumed[figure] = given->figure[figure];
	}
	layout_plan(given,
		    FLOOR_RULE | declared.rules | framework->refuses |
			    (framework->warns & ~ADVICE_RULES),
		    range, keep, out);
	for (struct plan_row *row = out->rows; row < out->rows + out->count; row++) {
		if (!by_nodes)
			row->nodes = 0;
		if (given->global_batch && !given->micro_batch && !given->grad_accum)
			row->chosen |= FIGURE(MICRO_BATCH);
	}
	mark_variants(out);
	qsort(out->rows, out->count, sizeof(*out->rows), by_merit);
	return 0;
}
