/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/gpu_size.h"

#include "policy/levels.h"
#include "subjects/job/job.h"
#include "subjects/layout/floor.h"

/* An "80 GB" GPU has nearly 80 GiB, so powers of 1000 would refuse jobs that run. */
static int parse_size(struct span value, void *bytes, struct error *error)
{
	return parse_binary_bytes(value, bytes, error);
}

const struct policy_key gpu_size_keys[] = {
	{ { "gpu_memory", FIELD_CUSTOM, 0, sizeof(uint64_t), .parse = parse_size }, "" },
	{ .field.name = NULL },
};

/* 0 if the size of any of them is unknown. */
static uint64_t largest_here(const struct gpu_report *report)
{
	uint64_t largest = 0;

	for (size_t i = 0; report && i < report->count; i++) {
		if (!report->gpus[i].memory)
			return 0;
		if (report->gpus[i].memory > largest)
			largest = report->gpus[i].memory;
	}
	return largest;
}

uint64_t gpu_size_of(const struct context *context)
{
	const struct facts *facts = context->facts;
	uint64_t size = facts->gpu_memory;

	if (facts_on_node(facts))
		return largest_here(facts->gpus.report);
	if (!size)
		settings_read(context->settings, gpu_size_keys, &size);
	return context->size.has_gpus || facts->stage == STAGE_PLAN ? size : 0;
}

static bool is_waived(const struct context *context)
{
	static const struct rule floor_rule = { FLOOR_RULE_ID, LEVEL_REFUSE };
	struct finding finding = { &floor_rule, LEVEL_REFUSE };

	return !level_by_site(context->settings, &finding) ||
	       level_is_overridden(context->settings,
				   options_get(&context->facts->options, OPTION_IGNORE),
				   finding.rule);
}

/* On a node, the GPUs at hand say nothing of those in other components or outside the world. */
const char *gpu_size_caveat(const struct context *context, const struct layout *layout)
{
	if (context->facts->request.heterogeneous)
		return "another component of this heterogeneous job may have other GPUs";
	if (facts_on_node(context->facts) && context->size.max_nodes != 1 && layout->world &&
	    layout->world < context->size.max_gpus)
		return "this node's GPUs may not be among those that train";
	return NULL;
}

/* NULL if the option is absent or malformed. */
static const char *declared_memory(const struct context *context)
{
	const char *value = options_get(&context->facts->options, OPTION_MEMORY);

	return value && figures_parse(value, MEMORY_FIGURES, (uint64_t[FIGURE_COUNT]){ 0 }, NULL) ==
				       0
		       ? value
		       : NULL;
}

static void give_floor(const struct context *context, struct layout *layout)
{
	if (context->facts->stage == STAGE_PLAN)
		floor_prepare_usual(layout);
	else
		floor_prepare(layout);
	if (!is_waived(context) && !gpu_size_caveat(context, layout))
		layout->gpu_memory = gpu_size_of(context);
}

void gpu_size_apply(const struct context *context, struct layout *layout)
{
	const struct facts *facts = context->facts;

	if (layout->params &&
	    (declared_memory(context) || (facts->stage == STAGE_PLAN && facts->gpu_memory)))
		give_floor(context, layout);
}

void gpu_size_apply_to_run(const struct context *context, struct layout *layout)
{
	if (!layout->params)
		return;
	figures_parse(declared_memory(context), MEMORY_FIGURES, layout->figure, NULL);
	give_floor(context, layout);
}
