/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/declared.h"

#include <inttypes.h>

#include "subjects/layout/framework.h"
#include "subjects/layout/gpu_size.h"
#include "subjects/layout/search.h"

#define N "%" PRIu64

/* A fix changes only a number that is written down, and that stands for one figure alone. */
static bool can_change(const struct value *value)
{
	return (value->origin.kind == ORIGIN_ARGUMENT || value->origin.kind == ORIGIN_JSON ||
		value->origin.kind == ORIGIN_YAML) &&
	       !value->derived;
}

static void spell_world(const struct launch *launch, const struct layout_fix *found,
			struct findings *out, struct fix *fix)
{
	const bool by_nodes = launch->nodes > 1;
	const struct value *total = &launch->given[LAUNCH_TOTAL];
	const struct value *units = &launch->given[by_nodes ? LAUNCH_NODES : LAUNCH_PER_NODE];

	if (can_change(total))
		fix_change(out, fix, &total->origin, found->layout.world);
	if (can_change(units))
		fix_change(out, fix, &units->origin, found->units);
	if (by_nodes)
		fix_change(out, fix, &(struct origin){ ORIGIN_OPTION, "nodes" }, found->units);
}

struct layout scripted_layout(const struct context *context, const struct run *run)
{
	struct layout layout = layout_of(run->figures);

	layout.framework = framework_of(run->rules);
	gpu_size_apply_to_run(context, &layout);
	return layout;
}

void scripted_fix(const struct launch *launch, const struct run *run, const struct layout *layout,
		  struct findings *out)
{
	const figure_set figures = LAYOUT_FIGURES & ~FIGURE(WORLD);
	struct fix_request request = { .layout = layout,
				       .rules = layout->framework->refuses,
				       .frozen = MEMORY_FIGURES };
	struct layout_fix found[FIXES_MAX];
	size_t count;

	FOR_EACH_FIGURE(figure, figures)
		if (!can_change(&run->figures[figure]))
			request.frozen |= FIGURE_BIT(figure);
	if (layout->world && launch->nodes > 1)
		request.ways[request.way_count++] =
			(struct world_range){ launch->per_node, 1, COUNT_MAX };
	else if (layout->world && launch->nodes &&
		 (can_change(&launch->given[LAUNCH_PER_NODE]) ||
		  can_change(&launch->given[LAUNCH_TOTAL])))
		request.ways[request.way_count++] = (struct world_range){ 1, 1, launch->per_node };

	count = layout_fix(&request, found);
	for (size_t i = 0; i < count; i++) {
		struct fix fix = { 0 };

		FOR_EACH_FIGURE(figure, found[i].changed & figures)
			fix_change(out, &fix, &run->figures[figure].origin,
				   found[i].layout.figure[figure]);
		if (found[i].changed & FIGURE(WORLD))
			spell_world(launch, &found[i], out, &fix);
		findings_add_fix(out, findings_last(out), &fix);
	}
}

/* The rule's own hint names a --train-* option, which this job doesn't use, so it is left out. */
static void add_finding(const struct run *run, const struct layout *layout,
			const struct finding *found, struct findings *out)
{
	enum level level = found->level;
	const char *aside = "";

	if (found->rule == &layout_rules[RULE_EXPERT_WORLD] && found->hint)
		aside = ", since --expert-tensor-parallel-size defaults to tp";
	if (found->rule == &layout_rules[RULE_MODEL_LAYERS] && run->extra_layers)
		aside = ", counting those that --account-for-* adds";
	/* With tp and pp on the command line, cp in a file is unlikely but possible. */
	if (found->rule == &layout_rules[RULE_BATCH_DIVISIBLE] && run->configured &&
	    layout->world && !layout->cp) {
		aside = ", unless its configuration sets cp";
		level = LEVEL_WARN;
	}
	if (run->file)
		findings_add_at(out, found->rule, level, "in %s, %s%s", QUOTE(run->file),
				found->message, aside);
	else
		findings_add_at(out, found->rule, level, "%s%s", found->message, aside);
	/* A layout's own message is made of figures and their names alone. */
	if (findings_last(out))
		findings_last(out)->figures = arena_copy(&out->arena, span_of(found->message));
}

/* Returns true if RUN breaks a rule. Those in the set SAID are not reported again. */
static bool check_run(const struct context *context, const struct launch *launch,
		      const struct run *run, unsigned said, struct findings *out)
{
	struct layout layout = scripted_layout(context, run);
	struct findings found = { 0 };
	struct text world = { 0 };
	unsigned broken = 0;

	text_printf(&world, N " rank%s", launch->world, plural(launch->world));
	if (launch->nodes > 1)
		text_printf(&world, " (" N " nodes x " N ")", launch->nodes, launch->per_node);
	layout.world_text = text_string(&world);
	layout_check(&layout, &found);
	for (size_t i = 0; i < found.count; i++) {
		const unsigned rule = layout_rule_bit(found.items[i].rule) & ~ADVICE_RULES;

		broken |= rule;
		if (rule & ~said)
			add_finding(run, &layout, &found.items[i], out);
	}
	if (broken & ~said)
		scripted_fix(launch, run, &layout, out);
	findings_free(&found);
	text_free(&world);
	return broken != 0;
}

/* A stage's layers must be whole chunks, or there is no vpp for the other rules to judge. */
static void check_chunks(const struct run *run, struct findings *out)
{
	const struct layout layout = layout_of(run->figures);
	uint64_t chunk = run->chunk.number, stage, nearest = 1;

	if (!chunk || layout.pp < 2 || layout.uneven_pp || layout.layers % layout.pp)
		return;
	stage = layout.layers / layout.pp;
	if (stage % chunk == 0)
		return;
	for (uint64_t size = 2; size < chunk && size <= stage / 2 && size < 1024; size++)
		if (stage % size == 0)
			nearest = size;
	findings_add(out, &layout_rules[RULE_MODEL_LAYERS],
		     "the " N " layers of each of " N " stages cannot be split into chunks of " N,
		     stage, layout.pp, chunk);
	findings_suggest(out, &run->chunk.origin, nearest);
}

/* A trainer's dp may be one of several degrees, so that is not compared. */
static bool check_agreement(const struct value *declared, const struct command *command,
			    struct findings *out)
{
	bool agrees = true;

	FOR_EACH_FIGURE(figure, (LAYOUT_FIGURES | MODEL_FIGURES) & ~SWITCH_FIGURES &
					~COUNT_FIGURES & ~FIGURE(DP)) {
		const struct figure_row *row = &figure_table[figure];
		struct value actual = command->runs[RUN_TRAINER].figures[figure];

		if (figure == FIGURE_WORLD)
			actual.number = command->launch.world;
		if (figure == FIGURE_GLOBAL_BATCH && !actual.number &&
		    command->settings[SETTING_MICRO_BATCH].number) {
			const struct layout layout = layout_of(command->runs[RUN_TRAINER].figures);

			actual.number = layout_derive(&layout).global_batch;
		}
		if (figure == FIGURE_LAYERS)
			actual.number -= command->runs[RUN_TRAINER].extra_layers;
		if (declared[figure].origin.kind != ORIGIN_OPTION ||
		    !values_disagree(&declared[figure], &actual))
			continue;
		if (actual.origin.kind != ORIGIN_ARGUMENT)
			actual.origin = (struct origin){ ORIGIN_IMPLIED, row->name };
		findings_add(
			out, &layout_rules[RULE_SCRIPT_DISAGREES],
			"the job declares --%s%s=" N ", but this command runs with %s",
			row->option ? "" : "train-model=", row->option ? row->option : row->name,
			declared[figure].number, SPELLED(actual, actual.number));
		findings_hint(out, "change one of them");
		agrees = false;
	}
	return agrees;
}

static void check_mesh(const struct context *context, const struct command *command,
		       struct findings *out)
{
	const struct basis basis = out->basis;

	if (!basis.caveat)
		out->basis.caveat = "a guess: the program may bring a ParallelismConfig of its own";
	check_run(context, &command->launch, &command->runs[RUN_LAUNCHER], 0, out);
	out->basis = basis;
}

void scripted_check(const struct context *context, struct findings *out)
{
	const struct command *command = context->facts->script.commands;
	struct value declared[FIGURE_COUNT];
	unsigned said = 0;

	if (!command)
		return;
	facts_declared_figures(context->facts, declared);
	for (size_t i = 0; i < out->count; i++)
		said |= layout_rule_bit(out->items[i].rule);
	for (; command; command = command->next) {
		bool agrees;

		out->basis = command_basis(context, command);
		if (command->runs[RUN_LAUNCHER].trainer)
			check_mesh(context, command, out);
		if (!command->runs[RUN_TRAINER].trainer)
			continue;
		check_chunks(&command->runs[RUN_TRAINER], out);
		agrees = check_agreement(declared, command, out);
		if (!check_run(context, &command->launch, &command->runs[RUN_TRAINER],
			       agrees ? said : 0, out) &&
		    command->runs[RUN_BATCH_FILE].trainer)
			check_run(context, &command->launch, &command->runs[RUN_BATCH_FILE], 0,
				  out);
	}
}
