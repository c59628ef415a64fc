/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/declared.h"

#include <inttypes.h>

#include "policy/levels.h"
#include "subjects/job/job.h"
#include "subjects/layout/framework.h"
#include "subjects/layout/gpu_size.h"
#include "subjects/layout/search.h"

#define FITS_SHOWN 6

static int validate_count(const char *value, struct error *error)
{
	return parse_number(span_of(value), 1, COUNT_MAX, &(uint64_t){ 0 }, error);
}

static int validate_framework(const char *value, struct error *error)
{
	return framework_parse(value, error) ? 0 : -1;
}

static int validate_model(const char *value, struct error *error)
{
	return figures_parse(value, MODEL_FIGURES, (uint64_t[FIGURE_COUNT]){ 0 }, error);
}

static const struct option_row options[] = {
	{ "train-world", "N", "ranks that train, when that is not every GPU", validate_count },
	{ "train-tp", "N", "tensor-parallel size", validate_count },
	{ "train-pp", "N", "pipeline-parallel size", validate_count },
	{ "train-cp", "N", "context-parallel size", validate_count },
	{ "train-ep", "N", "expert-parallel size", validate_count },
	{ "train-etp", "N", "tensor-parallel size inside experts", validate_count },
	{ "train-vpp", "N", "virtual stages per pipeline rank", validate_count },
	{ "train-dp", "N", "data-parallel size to expect; derived if absent", validate_count },
	{ "train-global-batch", "N", "samples per optimizer step", validate_count },
	{ "train-micro-batch", "N", "samples per forward pass of a replica", validate_count },
	{ "train-grad-accum", "N", "micro-batches per optimizer step", validate_count },
	{ "train-framework", "NAME[@VERSION]",
	  "apply the rules of megatron, megatron-bridge, nemo, deepspeed, torchtitan, nanotron or "
	  "vllm",
	  validate_framework },
	{ "train-model", "LIST",
	  "key=value figures of the model: params, layers, heads, kv_heads, seq, experts, "
	  "microbatch_group, ffn, dp_replicas, sequence_parallel, uneven_pp",
	  validate_model },
	{ 0 },
};

static unsigned refusing_rules(const struct context *context, const struct framework *framework)
{
	const char *ignore = options_get(&context->facts->options, OPTION_IGNORE);
	unsigned rules = 0;

	for (enum layout_rule i = 0; i < LAYOUT_RULE_COUNT; i++) {
		struct finding finding = { &layout_rules[i], LEVEL_WARN };

		if (framework->refuses & BIT(i))
			finding.level = LEVEL_REFUSE;
		else if (!(framework->warns & BIT(i)))
			continue;
		if (level_by_site(context->settings, &finding) && finding.level == LEVEL_REFUSE &&
		    !level_is_overridden(context->settings, ignore, finding.rule))
			rules |= BIT(i);
	}
	return rules;
}

static void set_size(struct job_layout *declared, struct job_size size)
{
	declared->size = size;
	declared->layout.gpus_per_node = size.per_node;
	if (!declared->world_declared &&
	    !(declared->job->request.heterogeneous && facts_on_node(declared->job)))
		declared->layout.world = job_size_gpus(&size);
}

/* False if the job's size is what breaks a rule. */
static bool size_fits(const struct job_layout *declared)
{
	const struct job_size *size = &declared->size;
	struct layout anywhere = declared->layout;
	unsigned rules;

	if (declared->world_declared)
		return !size->max_gpus || declared->layout.world <= size->max_gpus;
	anywhere.world = 0;
	rules = declared->rules | FLOOR_RULE;
	rules &= ~layout_faults(&anywhere, rules);
	if (size->min_gpus == size->max_gpus)
		return !layout_faults(&declared->layout, rules);
	return nearest_world(
		&anywhere, rules,
		(struct world_range){ size->per_node, size->min_nodes, size->max_nodes },
		size->min_nodes, true);
}

/* A job with whole nodes may use the GPUs that it asked for, or all of them. */
static void try_whole_nodes(struct job_layout *declared)
{
	struct job_layout whole = *declared;

	set_size(&whole, job_size_of_whole_nodes(&declared->size));
	if (!whole.size.max_gpus)
		declared->caveat =
			"the job gets whole nodes, which may have more GPUs than it asks for";
	else if (size_fits(&whole))
		*declared = whole;
}

bool job_layout_of(const struct context *context, struct job_layout *out)
{
	const struct facts *job = context->facts;
	const char *framework = options_get(&job->options, "train-framework");
	struct value values[FIGURE_COUNT];

	facts_declared_figures(job, values);
	*out = (struct job_layout){ job, context->size, context->settings->gpus_per_node,
				    layout_of(values), values[FIGURE_WORLD].number != 0 };
	set_size(out, context->size);
	out->layout.framework = framework ? framework_parse(framework, NULL) : NULL;
	out->rules = refusing_rules(context, framework_or_none(out->layout.framework));
	gpu_size_apply(context, &out->layout);
	if (out->size.may_get_more && !size_fits(out))
		try_whole_nodes(out);

	for (const struct option_row *row = options; row->name; row++)
		if (options_get(&job->options, row->name) && !option_value(context, row))
			return false;
	return true;
}

static void describe_gpus(uint64_t gpus, uint64_t per_node, struct text *out)
{
	text_printf(out, "%" PRIu64 " GPU%s", gpus, plural(gpus));
	if (per_node && gpus > per_node)
		text_printf(out, " (%" PRIu64 " nodes x %" PRIu64 ")", gpus / per_node, per_node);
}

static void check_at(const struct job_layout *declared, uint64_t world, struct findings *out)
{
	struct layout layout = declared->layout;
	struct text words = { 0 };

	if (declared->world_declared)
		text_printf(&words, "%" PRIu64 " rank%s (--train-world)", world, plural(world));
	else
		describe_gpus(world, declared->size.per_node, &words);
	layout.world = world;
	layout.world_text = text_string(&words);
	layout_check(&layout, out);
	text_free(&words);
}

static void check_enough_gpus(const struct job_layout *declared, struct findings *out)
{
	uint64_t most = declared->size.max_gpus;
	struct text words = { 0 };

	if (!most || declared->layout.world <= most || declared->job->request.heterogeneous)
		return;
	describe_gpus(most, declared->size.per_node, &words);
	findings_add(out, &layout_rules[RULE_LAYOUT_GPUS],
		     "--train-world=%" PRIu64 " is more than the job's %s", declared->layout.world,
		     text_string(&words));
	text_free(&words);
}

static void report_no_fit(const struct job_layout *declared, unsigned rules, struct findings *out)
{
	const struct job_size *size = &declared->size;
	struct findings least = { 0 };

	check_at(declared, size->min_gpus, &least);
	for (size_t i = 0; i < least.count; i++) {
		const struct finding *found = &least.items[i];

		if (!(rules & layout_rule_bit(found->rule)))
			continue;
		findings_add_at(out, found->rule, found->level,
				"no node count from %" PRIu64 " to %" PRIu64 " fits; with %" PRIu64
				", %s",
				size->min_nodes, size->max_nodes, size->min_nodes, found->message);
		if (found->hint)
			findings_hint(out, "%s", found->hint);
	}
	findings_free(&least);
}

/* A range is refused only if no size in it fits. Returns false in that case. */
static bool check_range(const struct job_layout *declared, struct findings *out)
{
	const struct layout *layout = &declared->layout;
	const struct job_size *size = &declared->size;
	const struct world_range range = { size->per_node, size->min_nodes, size->max_nodes };
	unsigned rules = declared->rules & ~layout_broken(layout, declared->rules);
	uint64_t next = range.min, fit;
	struct text fits = { 0 };
	bool gap = false;
	size_t count = 0;

	while (count < FITS_SHOWN && (fit = nearest_world(layout, rules, range, next, true))) {
		text_printf(&fits, "%s%" PRIu64, count++ ? ", " : "", fit);
		gap |= fit != next;
		next = fit + 1;
	}
	if (!count)
		report_no_fit(declared, rules, out);
	else if (gap || (count < FITS_SHOWN && next <= range.max))
		findings_add(out, &layout_rules[RULE_LAYOUT_RANGE],
			     "the job may get %" PRIu64 " to %" PRIu64
			     " nodes, but will start only on %s%s",
			     range.min, range.max, text_string(&fits),
			     count == FITS_SHOWN && nearest_world(layout, rules, range, next, true)
				     ? ", ..."
				     : "");
	text_free(&fits);
	return count > 0;
}

static void report_unchecked(const struct job_layout *declared, struct findings *out)
{
	const char *cause = "the job's GPUs cannot be counted from one node";

	if (declared->size.no_gpus)
		cause = declared->job->is_step ? "the step has no GPUs" : "the job has no GPUs";
	findings_add(out, &layout_rules[RULE_LAYOUT_UNCHECKED],
		     "the layout was not checked, and TRAINRIG_WORLD_SIZE is not set: %s", cause);
	findings_hint(out, "ask for GPUs by number, or give --train-world");
}

/* Applies the rules, to every size of a node range, and lists those that are left to the node. */
static void check_declared(const struct job_layout *declared, struct verdict *out)
{
	const struct job_size *size = &declared->size;
	unsigned waiting = layout_deferred(&declared->layout);

	if (declared->caveat)
		out->findings.basis.caveat = declared->caveat;
	check_at(declared, declared->layout.world, &out->findings);
	if (declared->world_declared)
		check_enough_gpus(declared, &out->findings);
	else if (waiting && size->min_gpus < size->max_gpus &&
		 !check_range(declared, &out->findings))
		waiting = 0;

	if (facts_on_node(declared->job)) {
		if (waiting && !declared->job->request.heterogeneous)
			report_unchecked(declared, &out->findings);
		return;
	}
	for (enum layout_rule rule = 0; rule < LAYOUT_RULE_COUNT; rule++)
		if (waiting & BIT(rule))
			rule_list_add(&out->deferred, &layout_rules[rule]);
	if (declared->world_declared && !job_size_gpus(size) && !size->no_gpus)
		rule_list_add(&out->deferred, &layout_rules[RULE_LAYOUT_GPUS]);
}

/* With no fix to offer, the finding says which figures stand against each other. */
static void name_conflict(const struct layout *layout, unsigned broken, struct findings *findings,
			  struct finding *finding)
{
	uint64_t involved[FIGURE_COUNT] = { 0 };
	struct text list = { 0 };

	for (enum layout_rule rule = 0; rule < LAYOUT_RULE_COUNT; rule++)
		if (broken & BIT(rule))
			FOR_EACH_FIGURE(figure, layout_rule_figures(rule))
				involved[figure] = layout->figure[figure];
	figures_format(involved, &list);
	finding->remark = arena_printf(&findings->arena, "no nearby change reconciles %s",
				       text_string(&list));
	text_free(&list);
}

/* Each fix answers all of the layout's refusals together, so they go with the last. */
static void fix(const struct context *context, struct findings *findings)
{
	struct finding *last = NULL;
	struct job_layout declared;
	unsigned broken = 0;

	for (size_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->items[i];

		if (finding->level != LEVEL_REFUSE || finding->basis.evidence == EVIDENCE_SCRIPT)
			continue;
		broken |= layout_rule_bit(finding->rule);
		if (layout_rule_bit(finding->rule) ||
		    finding->rule == &layout_rules[RULE_LAYOUT_GPUS])
			last = finding;
	}
	if (!last || !job_layout_of(context, &declared))
		return;
	job_layout_fix(&declared, findings, last);
	if (broken && !last->fix_count)
		name_conflict(&declared.layout, broken, findings, last);
}

static void set_or_unset(struct env_changes *env, const char *name, uint64_t number)
{
	if (number)
		env_set(env, name, "%" PRIu64, number);
	else
		env_unset(env, name);
}

static void export(const struct job_layout *declared, struct verdict *out)
{
	struct layout given = declared->layout, layout = layout_derive(&given);

	out->has_layout = facts_declare_layout(declared->job);
	if (out->has_layout)
		memcpy(out->figures, layout.figure, sizeof(out->figures));

	/* One component's GPUs are good enough for a warning, but say nothing of the others'. */
	if (declared->job->request.heterogeneous) {
		given.gpus_per_node = 0;
		if (!declared->world_declared)
			given.world = 0;
		layout = layout_derive(&given);
	}
	out->world = layout.world;
	/* A step may have taken only some of each node's GPUs. */
	if (declared->job->step_gpus && declared->job->step_gpus < layout.gpus_per_node)
		layout.gpus_per_node = declared->job->step_gpus;
	FOR_EACH_FIGURE(figure, LAYOUT_FIGURES)
		set_or_unset(&out->env, figure_table[figure].variable, layout.figure[figure]);
	set_or_unset(&out->env, GPUS_PER_NODE_VARIABLE, layout.gpus_per_node);
}

static void check(const struct context *context, struct verdict *out)
{
	struct job_layout declared;

	out->findings.basis.caveat = size_caveat(context);
	if (context->facts->options.count && job_layout_of(context, &declared)) {
		check_declared(&declared, out);
		export(&declared, out);
	}
	scripted_check(context, &out->findings);
}

const struct subject layout_subject = {
	JOB_STAGES | STAGE(TASK), layout_rules, options, NULL, check, fix
};
