/* SPDX-License-Identifier: Apache-2.0 */
/* Turns the layouts that would pass into the options that ask for them. */

#include "subjects/layout/declared.h"
#include "subjects/layout/search.h"

enum way_kind {
	BY_WORLD,    /* --train-world */
	BY_NODES,    /* more or fewer nodes, each as before */
	BY_PER_NODE, /* the same nodes, with more or fewer GPUs each */
	BY_TOTAL,    /* more or fewer GPUs, wherever Slurm puts them */
};

struct ways {
	struct fix_request request;
	enum way_kind kinds[FIX_WAYS_MAX];
};

static void add_way(struct ways *ways, enum way_kind kind, uint64_t ranks, uint64_t max)
{
	ways->kinds[ways->request.way_count] = kind;
	ways->request.ways[ways->request.way_count++] = (struct world_range){ ranks, 1, max };
}

/* The GPUs of a node, taking a job-wide total as evenly spread. 0 if it can't be. */
static uint64_t even_share(const struct job_layout *declared)
{
	const struct job_size *size = &declared->size;
	uint64_t nodes = size->min_nodes, unit = size->per_task ? size->per_task : 1;

	if (size->per_node || !nodes || nodes != size->max_nodes)
		return size->per_node;
	return size->min_gpus % times(nodes, unit) ? 0 : size->min_gpus / nodes;
}

static void find_ways(const struct job_layout *declared, struct ways *ways)
{
	const struct request *request = &declared->job->request;
	const struct job_size *size = &declared->size;
	uint64_t share = even_share(declared), unit = size->per_task ? size->per_task : 1;
	uint64_t room = declared->site_per_node > share ? declared->site_per_node : share;
	uint64_t limit = declared->job->request.node_limit;
	bool asks_by_number = job_size_of(request, 0).has_gpus;

	if (declared->world_declared) {
		uint64_t most = request->heterogeneous ? 0 : size->max_gpus;

		add_way(ways, BY_WORLD, 1, most ? most : declared->layout.world);
		ways->request.world_must_change = most && declared->layout.world > most;
		return;
	}
	if (share && size->min_nodes && !request_picks_nodes(request))
		add_way(ways, BY_NODES, share, limit ? limit : COUNT_MAX);
	if (share && size->max_nodes == 1 && asks_by_number)
		add_way(ways, BY_PER_NODE, unit, room / unit);
	if (!share && size->min_gpus)
		add_way(ways, BY_TOTAL, unit, limit ? size->min_gpus / unit : COUNT_MAX);
}

/* A fix while it is being spelled. */
struct draft {
	struct findings *out;
	struct request trial; /* the job's, with the changes so far */
	struct fix fix;
};

/* Changes RESOURCE, unless it has that count already. */
static void change(struct draft *draft, enum resource resource, uint64_t count)
{
	struct request *trial = &draft->trial;
	struct text value = { 0 };

	if (count == request_count(trial, resource) &&
	    (resource != RESOURCE_NODES || count == request_max_nodes(trial)))
		return;
	request_respell(trial, resource, count, &value);
	request_set(trial, resource, text_string(&value), NULL);
	/* The controller is not told whether --gres or --gpus-per-node was typed, and the two
	 * clash. */
	trial->unknown |= resource == RESOURCE_GRES && trial->respelled;
	draft->fix.changes[draft->fix.count++] =
		(struct change){ { ORIGIN_OPTION, resource_table[resource].name },
				 arena_copy(&draft->out->arena, span_of(text_string(&value))) };
	text_free(&value);
}

static void change_if_given(struct draft *draft, enum resource resource, uint64_t count)
{
	if (request_count(&draft->trial, resource) && count)
		change(draft, resource, count);
}

/* Keeps what the tasks were: one for each GPU, so many GPUs each, or so many to a node. */
static uint64_t tasks_per_node(const struct job_layout *declared, uint64_t share)
{
	const struct request *request = &declared->job->request;
	uint64_t before = request_count(request, RESOURCE_NTASKS_PER_NODE);

	if (declared->size.per_task)
		return share / declared->size.per_task;
	if (!before)
		before = request_count(request, RESOURCE_NTASKS) / declared->size.max_nodes;
	return before == even_share(declared) && before > 1 ? share : before;
}

/* As asked for, or 1 where the job simply has as many tasks as GPUs; else 0. */
static uint64_t gpus_per_task(const struct job_layout *declared)
{
	if (declared->size.per_task)
		return declared->size.per_task;
	return request_count(&declared->job->request, RESOURCE_NTASKS) == declared->size.min_gpus;
}

/* The nodes for GPUS in all, if the job's own would be too few or too many to hold them; or 0. */
static uint64_t nodes_for_total(const struct job_layout *declared, uint64_t gpus)
{
	const struct job_size *size = &declared->size;
	uint64_t holds = declared->site_per_node;

	if (!size->max_nodes)
		return 0;
	if (!holds) /* at least what the job assumes */
		holds = (size->max_gpus + size->max_nodes - 1) / size->max_nodes;
	if (gpus >= size->min_nodes && gpus <= times(size->max_nodes, holds))
		return 0;
	return (gpus + holds - 1) / holds;
}

/*
 * Adds every resource flag that must change for NODES nodes of SHARE GPUs, or for SHARE GPUs in all
 * if NODES is 0. Returns false if these flags would not give that many.
 */
static bool spell_resources(const struct job_layout *declared, uint64_t nodes, uint64_t share,
			    struct draft *draft)
{
	uint64_t gpus = nodes ? nodes * share : share, per_task = gpus_per_task(declared);
	struct job_size result;

	request_copy(&draft->trial, &declared->job->request);
	draft->trial.allocated_nodes = 0;
	if (nodes) {
		uint64_t tasks = tasks_per_node(declared, share);

		if (nodes != declared->size.min_nodes || nodes != declared->size.max_nodes)
			change(draft, RESOURCE_NODES, nodes);
		change_if_given(draft, RESOURCE_GRES, share);
		change_if_given(draft, RESOURCE_GPUS_PER_NODE, share);
		change_if_given(draft, RESOURCE_NTASKS_PER_NODE, tasks);
		change_if_given(draft, RESOURCE_NTASKS, times(nodes, tasks));
	} else {
		change_if_given(draft, RESOURCE_NODES, nodes_for_total(declared, gpus));
		change_if_given(draft, RESOURCE_NTASKS, per_task ? gpus / per_task : 0);
	}
	change_if_given(draft, RESOURCE_GPUS, gpus);
	result = job_size_of(&draft->trial, declared->site_per_node);
	request_free(&draft->trial);
	return job_size_gpus(&result) == gpus && gpus >= result.min_nodes;
}

static bool spell_world(const struct job_layout *declared, const struct ways *ways,
			const struct layout_fix *fix, struct draft *draft)
{
	const struct job_size *size = &declared->size;
	enum way_kind kind = ways->kinds[fix->way];

	if (declared->world_declared || !fix->layout.world)
		return true;
	/* The fix holds for one size of a range, so it asks for that size. */
	if (!(fix->changed & FIGURE_BIT(FIGURE_WORLD)))
		return job_size_gpus(size) ||
		       spell_resources(declared, size->min_nodes, size->per_node, draft);
	if (kind == BY_NODES)
		return spell_resources(declared, fix->units, even_share(declared), draft);
	return spell_resources(declared, kind == BY_PER_NODE, fix->layout.world, draft);
}

static void offer(struct draft *draft, const struct layout *layout, struct finding *finding)
{
	const struct layout derived = layout_derive(layout);

	draft->fix.dp = derived.dp;
	draft->fix.grad_accum = derived.grad_accum;
	findings_add_fix(draft->out, finding, &draft->fix);
}

/* Where --train-world is right and the GPUs are too few, the nearest fix is more nodes. */
static void offer_more_nodes(const struct job_layout *declared, struct findings *out,
			     struct finding *finding)
{
	uint64_t share = even_share(declared), world = declared->layout.world;
	struct draft draft = { out };

	if (share && !declared->job->request.node_limit &&
	    !layout_faults(&declared->layout, declared->rules | FLOOR_RULE) &&
	    spell_resources(declared, (world + share - 1) / share, share, &draft))
		offer(&draft, &declared->layout, finding);
}

/* A later --train-memory replaces the job's whole list, so the fix repeats what stays. */
static void spell_memory(const struct job_layout *declared, const struct layout_fix *fix,
			 struct draft *draft)
{
	uint64_t numbers[FIGURE_COUNT] = { 0 };
	struct text list = { 0 };

	figures_parse(options_get(&declared->job->options, OPTION_MEMORY), MEMORY_FIGURES, numbers,
		      NULL);
	FOR_EACH_FIGURE(figure, fix->changed & MEMORY_FIGURES)
		numbers[figure] = fix->layout.figure[figure];
	figures_format(numbers, &list);
	if (draft->fix.count < FIX_CHANGES_MAX)
		draft->fix.changes[draft->fix.count++] =
			(struct change){ { ORIGIN_OPTION, OPTION_MEMORY },
					 arena_copy(&draft->out->arena,
						    span_of(text_string(&list))) };
	text_free(&list);
}

void job_layout_fix(const struct job_layout *declared, struct findings *out,
		    struct finding *finding)
{
	const figure_set options = LAYOUT_FIGURES & ~(declared->world_declared ? 0 : FIGURE(WORLD));
	struct layout layout = declared->layout;
	struct ways ways = { .request = { .layout = &layout, .rules = declared->rules } };
	struct layout_fix found[FIXES_MAX];
	size_t count;

	if (!layout.world && !facts_on_node(declared->job))
		layout.world = declared->size.min_gpus;
	if (layout.world)
		find_ways(declared, &ways);
	if (ways.request.world_must_change)
		offer_more_nodes(declared, out, finding);

	count = layout_fix(&ways.request, found);
	for (const struct layout_fix *fix = found; fix < found + count; fix++) {
		struct draft draft = { out };

		if (!spell_world(declared, &ways, fix, &draft))
			continue;
		FOR_EACH_FIGURE(figure, fix->changed & options)
			fix_change(out, &draft.fix,
				   &(struct origin){ ORIGIN_OPTION, figure_table[figure].option },
				   fix->layout.figure[figure]);
		if (fix->changed & MEMORY_FIGURES)
			spell_memory(declared, fix, &draft);
		offer(&draft, &fix->layout, finding);
	}
}
