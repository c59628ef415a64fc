/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/memory/memory.h"

#include <inttypes.h>

#include "subjects/layout/declared.h"
#include "subjects/layout/gpu_size.h"
#include "subjects/layout/search.h"
#include "subjects/memory/sum.h"

enum { RULE_FLOOR, RULE_HOST, RULE_UNCHECKED };

static const struct rule rules[] = {
	[RULE_FLOOR] = { FLOOR_RULE_ID, LEVEL_REFUSE },
	[RULE_HOST] = { "memory.host", LEVEL_WARN },
	[RULE_UNCHECKED] = { "memory.unchecked", LEVEL_WARN, RULE_IS_GUESS },
	{ 0 },
};

static int validate_memory(const char *value, struct error *error)
{
	return figures_parse(value, MEMORY_FIGURES, (uint64_t[FIGURE_COUNT]){ 0 }, error);
}

static const struct option_row options[] = {
	{ OPTION_MEMORY, "LIST",
	  "how the job holds its model: weights=bf16, optimizer=adam, shard=none, replicas=1, "
	  "offload=none",
	  validate_memory },
	{ 0 },
};

static const char *contents(const struct floor *floor)
{
	return floor->weights_only ? "weights" : "weights, gradients and optimizer state";
}

static void report_floor(const struct facts *facts, const struct floor *floor, uint64_t gpu,
			 struct findings *out)
{
	struct text line = { 0 };

	text_printf(&line,
		    "a GPU must hold at least %s of %s: ", sum_size_above(floor->bytes, gpu).text,
		    contents(floor));
	sum_spell(floor, &line);
	if (facts_on_node(facts))
		text_printf(&line, "; the job's largest GPU on %s", facts->allocation.node);
	else
		text_add(&line, "; the largest GPU that the job can get");
	findings_add_at(out, &rules[RULE_FLOOR],
			out->basis.evidence == EVIDENCE_SCRIPT ? LEVEL_WARN : LEVEL_REFUSE,
			"%s has %s", text_string(&line), sum_size(gpu).text);
	text_free(&line);
}

/* Slurm's --mem is in MiB unless it has a unit. 0 asks for all that a node has. */
static uint64_t host_memory(const struct request *request)
{
	const struct span value = span_of(request->value[RESOURCE_MEM]);
	uint64_t size = 0;

	if (!value.at)
		return 0;
	if (parse_number(value, 0, COUNT_MAX, &size, NULL) == 0)
		return size << 20;
	return parse_binary_bytes(value, &size, NULL) == 0 ? size : 0;
}

static void check_host(const struct context *context, const struct floor *floor,
		       struct findings *out)
{
	const struct request *request = &context->facts->request;
	const uint64_t asked = host_memory(request), nodes = context->size.max_nodes;
	const uint64_t needed = nodes ? floor->params * floor->host_bits / 8 / nodes : 0;

	if (!asked || needed <= asked || request->heterogeneous || context->facts->is_step)
		return;
	findings_add(out, &rules[RULE_HOST],
		     "a node must hold at least %s of offloaded optimizer state: %s parameters x "
		     "%u bytes on %" PRIu64 " node%s; --mem gives it %s",
		     sum_size_above(needed, asked).text, sum_count(floor->params).text,
		     floor->host_bits / 8, nodes, plural(nodes), sum_size(asked).text);
	findings_hint(out, "raise --mem, or ask for more nodes");
}

static void describe(const struct layout *layout, const struct floor *floor, struct verdict *out)
{
	out->parameters = layout->params;
	out->has_floor = true;
	out->floor = floor->bytes;
	text_printf(&out->details, "memory: a GPU holds at least %s of %s, before activations: ",
		    sum_size(floor->bytes).text, contents(floor));
	sum_spell(floor, &out->details);
	text_add(&out->details, "\n");
}

static void check_range(const struct job_layout *declared, struct findings *out)
{
	const struct job_size *size = &declared->size;
	const struct world_range range = { size->per_node, size->min_nodes, size->max_nodes };
	const uint64_t fewest =
		nearest_world(&declared->layout, FLOOR_RULE, range, range.min, true);

	if (fewest > range.min)
		findings_add(out, &layout_rules[RULE_LAYOUT_RANGE],
			     "the job may get %" PRIu64 " to %" PRIu64
			     " nodes, but needs at least %" PRIu64 " to hold its model",
			     range.min, range.max, fewest);
}

/* A range of nodes is judged at its largest, where the floor is lowest. */
static void check_declared(const struct context *context, const struct job_layout *declared,
			   struct verdict *out)
{
	const struct facts *facts = context->facts;
	const uint64_t gpu = gpu_size_of(context);
	struct layout layout = declared->layout;
	struct floor floor;

	if (!declared->world_declared)
		layout.world = facts->request.heterogeneous ? 0 : declared->size.max_gpus;
	floor = floor_of(&layout);
	describe(&layout, &floor, out);
	check_host(context, &floor, &out->findings);

	out->findings.basis.caveat =
		declared->caveat ? declared->caveat : gpu_size_caveat(context, &layout);
	if (facts_on_node(facts))
		out->findings.basis.evidence = EVIDENCE_NODE;
	if (gpu && floor.bytes > gpu) {
		report_floor(facts, &floor, gpu, &out->findings);
		return;
	}
	if (!declared->layout.world && context->size.min_gpus < context->size.max_gpus)
		check_range(declared, &out->findings);
	if (!facts_on_node(facts) && !context->size.no_gpus && (!gpu || !declared->layout.world))
		rule_list_add(&out->deferred, &rules[RULE_FLOOR]);
}

/* The job's verdict shows the highest of its commands' floors. */
static void check_script(const struct context *context, struct verdict *out)
{
	struct layout highest = { 0 };
	struct floor most = { 0 };

	for (const struct command *command = context->facts->script.commands; command;
	     command = command->next) {
		struct layout layout;
		struct floor floor;

		/* What a guess takes for empty may be an escape hatch. */
		if (!command->runs[RUN_TRAINER].figures[FIGURE_PARAMS].number || command->is_guess)
			continue;
		layout = scripted_layout(context, &command->runs[RUN_TRAINER]);
		floor = floor_of(&layout);
		if (floor.bytes >= most.bytes) {
			highest = layout;
			most = floor;
		}
		out->findings.basis = command_basis(context, command);
		out->findings.basis.caveat = "only --train-memory proves how a job holds its model";
		check_host(context, &floor, &out->findings);
		if (floor_is_over(&layout)) {
			report_floor(context->facts, &floor, layout.gpu_memory, &out->findings);
			scripted_fix(&command->launch, &command->runs[RUN_TRAINER], &layout,
				     &out->findings);
		}
	}
	if (highest.params)
		describe(&highest, &most, out);
}

static void check(const struct context *context, struct verdict *out)
{
	const struct facts *facts = context->facts;
	struct job_layout declared = { 0 };

	if (facts->options.count && !job_layout_of(context, &declared))
		return;
	out->parameters = declared.layout.params;
	if (!declared.layout.holder)
		check_script(context, out);
	else if (facts->stage != STAGE_PLAN)
		check_declared(context, &declared, out);
	if (out->parameters || !option_value(context, &options[0]) || facts_on_node(facts))
		return;
	findings_add(&out->findings, &rules[RULE_UNCHECKED],
		     "the model's parameters are not counted, so its memory is not checked");
	findings_hint(&out->findings, "add params to --train-model, as in params=8B");
}

/* Where the layout is refused too, its fixes answer both. */
static void fix(const struct context *context, struct findings *findings)
{
	struct finding *over = NULL;
	struct job_layout declared;

	for (struct finding *finding = findings->items; finding < findings->items + findings->count;
	     finding++) {
		if (finding->level != LEVEL_REFUSE || finding->basis.evidence == EVIDENCE_SCRIPT)
			continue;
		if (layout_rule_bit(finding->rule) ||
		    finding->rule == &layout_rules[RULE_LAYOUT_GPUS])
			return;
		if (finding->rule == &rules[RULE_FLOOR])
			over = finding;
	}
	if (over && job_layout_of(context, &declared))
		job_layout_fix(&declared, findings, over);
}

const struct subject memory_subject = {
	JOB_STAGES | STAGE(PLAN), rules, options, gpu_size_keys, check, fix
};
