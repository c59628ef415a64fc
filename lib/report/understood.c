/* SPDX-License-Identifier: Apache-2.0 */
#include "report/understood.h"

#include <inttypes.h>

#include "subjects/layout/layout.h"

#define N "%" PRIu64

static bool same_place(const struct command *a, const struct command *b)
{
	return a->place.line == b->place.line && streq(a->place.file, b->place.file);
}

static unsigned known_figures(const struct command *command)
{
	return (command->launch.world != 0) +
	       (command->runs[RUN_TRAINER].figures[FIGURE_WORLD].number != 0) +
	       (command->settings[SETTING_PROMPTS].number != 0);
}

/* A command that was read twice is shown as the guess only if that knows more than the proof. */
static bool is_shown(const struct script_facts *reading, const struct command *command)
{
	for (const struct command *other = reading->commands; other; other = other->next) {
		const struct command *guess = command->is_guess ? command : other,
				     *proof = command->is_guess ? other : command;

		if (other->is_guess != command->is_guess && same_place(other, command))
			return command->is_guess == (known_figures(guess) > known_figures(proof));
	}
	return true;
}

static void describe_sizes(const struct run *run, figure_set sizes, struct text *out)
{
	if (run->trainer)
		text_printf(out, "; %s", run->trainer);
	FOR_EACH_FIGURE(size, sizes)
		if (run->figures[size].number > 1)
			text_printf(out, ", %s " N, figure_table[size].name,
				    run->figures[size].number);
}

static bool launch_is_judged(const struct command *command)
{
	const struct launch *launch = &command->launch;

	return (launch->launcher || launch->needs_tasks) && !launch->has_unseen_options &&
	       (launch->world || launch->per_node || launch->min_nodes > 1);
}

/* Why the command's layout was not held to its ranks, or NULL if it was. */
static const char *why_not_judged(const struct command *command)
{
	const struct run *run = &command->runs[RUN_TRAINER];

	if (run->obstacle)
		return run->obstacle;
	/* A server's layout is held to its model's heads alone. */
	if (run->figures[FIGURE_WORLD].number || run->rules == FRAMEWORK_VLLM ||
	    command->runs[RUN_LAUNCHER].figures[FIGURE_WORLD].number ||
	    (command->settings[SETTING_PROMPTS].number && command->launch.world))
		return NULL;
	if (command->launch.has_unseen_options)
		return "the launcher may have options that can't be seen";
	if (!run->trainer && !command->settings[SETTING_PROMPTS].number)
		return "trainrig doesn't know this program's settings";
	return "the number of ranks is not known";
}

static void describe(const struct command *command, struct text *out)
{
	const struct launch *launch = &command->launch;
	const struct layout given = layout_of(command->runs[RUN_TRAINER].figures),
			    layout = layout_derive(&given);

	text_printf(out, "%s: ", launch->launcher ? launch->launcher : "no launcher");
	if (launch->nodes && launch->per_node)
		text_printf(out, N " node%s x " N " rank%s", launch->nodes, plural(launch->nodes),
			    launch->per_node, plural(launch->per_node));
	else if (launch->world)
		text_printf(out, N " rank%s", launch->world, plural(launch->world));
	else
		text_add(out, "ranks unknown");
	if (command->settings[SETTING_PROMPTS].number)
		text_printf(out, "; a batch of " N " prompts",
			    command->settings[SETTING_PROMPTS].number);
	describe_sizes(&command->runs[RUN_LAUNCHER], SIZE_FIGURES | FIGURE(DP), out);
	describe_sizes(&command->runs[RUN_TRAINER], SIZE_FIGURES, out);
	if (layout.micro_batch && layout.grad_accum && layout.dp &&
	    times(times(layout.micro_batch, layout.grad_accum), layout.dp) == layout.global_batch)
		text_printf(out, ": " N " x " N " x " N " = " N, layout.micro_batch,
			    layout.grad_accum, layout.dp, layout.global_batch);
	else if (given.world && given.micro_batch)
		text_printf(out, ", micro-batch " N, given.micro_batch);
	if (why_not_judged(command))
		text_printf(out, "; layout not judged: %s", why_not_judged(command));
	else
		text_add(out, "; layout judged");
	if (command->is_guess)
		text_add(out, " (a guess)");
}

static void print_line(const char *label, struct place place, const char *text, struct text *out)
{
	text_printf(out, "trainrig: %s: ", label);
	text_add_printable(out, place.file ? place.file : "");
	text_printf(out, ", line %u: ", place.line);
	text_add_printable(out, text);
	text_add(out, "\n");
}

void print_understood(const struct script_facts *reading, struct text *out)
{
	bool any = false;

	for (const struct command *command = reading->commands; command; command = command->next) {
		struct text line = { 0 };

		if (!command_is_launch(command) || !is_shown(reading, command))
			continue;
		describe(command, &line);
		print_line("understood", command->place, text_string(&line), out);
		text_free(&line);
		any = true;
	}
	if (!any)
		text_add(out, "trainrig: understood: no launcher or trainer, so no layout of the "
			      "script's was judged\n");
	for (const struct script_issue *seen = reading->issues; seen; seen = seen->next)
		if (seen->kind == ISSUE_SKIPPED)
			print_line("not followed", seen->place, seen->text, out);
}

void print_json_understood(const struct script_facts *reading, struct json *json)
{
	json_open(json, "understood", '[');
	for (const struct command *command = reading->commands; command; command = command->next) {
		if (!command_is_launch(command) || !is_shown(reading, command))
			continue;
		json_open(json, NULL, '{');
		json_string(json, "file", command->place.file);
		json_number(json, "line", command->place.line != 0, command->place.line);
		json_string(json, "launcher", command->launch.launcher);
		json_number(json, "ranks", command->launch.world != 0, command->launch.world);
		json_string(json, "trainer", command->runs[RUN_TRAINER].trainer);
		json_open(json, "judged", '[');
		if (launch_is_judged(command))
			json_string(json, NULL, "launch");
		if (!why_not_judged(command))
			json_string(json, NULL, "layout");
		json_close(json, ']');
		json_string(json, "reason", why_not_judged(command));
		json_bool(json, "guess", command->is_guess);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "unread", '[');
	for (const struct script_issue *seen = reading->issues; seen; seen = seen->next) {
		if (seen->kind != ISSUE_SKIPPED && seen->kind != ISSUE_LIMIT &&
		    seen->kind != ISSUE_UNREAD)
			continue;
		json_open(json, NULL, '{');
		json_string(json, "file", seen->place.file);
		json_number(json, "line", seen->place.line != 0, seen->place.line);
		json_string(json, "reason", seen->text);
		json_close(json, '}');
	}
	json_close(json, ']');
}
