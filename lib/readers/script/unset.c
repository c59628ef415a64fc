/* SPDX-License-Identifier: Apache-2.0 */
/* Variables that a script uses, and that nothing sets. */
#include <ctype.h>
#include <inttypes.h>

#include "base/spelling.h"
#include "readers/script/mistakes.h"

/* These bound the search of a script's text for a name that was meant. */
#define SEARCHES_MAX 64
#define SEARCHED_TEXT_MAX ((size_t)64 << 10)

/* The variable of Slurm's that NAME is a mistake for, or NULL. */
static const char *meant_slurm_variable(const char *name)
{
	static const char *const real[] = {
		"SLURM_JOB_NUM_NODES",
		"SLURM_NNODES",
		"SLURM_NTASKS",
		"SLURM_NPROCS",
		"SLURM_NTASKS_PER_NODE",
		"SLURM_TASKS_PER_NODE",
		"SLURM_GPUS_ON_NODE",
		"SLURM_CPUS_ON_NODE",
		"SLURM_GPUS_PER_NODE",
		"SLURM_GPUS_PER_TASK",
		"SLURM_CPUS_PER_TASK",
		"SLURM_TRES_PER_TASK",
		"SLURM_NODEID",
		"SLURM_PROCID",
		"SLURM_LOCALID",
		"SLURM_JOB_NODELIST",
		"SLURM_NODELIST",
		"SLURM_SUBMIT_DIR",
		"SLURM_ARRAY_TASK_ID",
		"SLURM_ARRAY_TASK_MIN",
		"SLURM_ARRAY_TASK_MAX",
		"SLURM_NTASKS_PER_CORE",
		"SLURM_JOB_CPUS_PER_NODE",
		"SLURM_GTIDS",
	};
	static const char *const invented[][2] = {
		{ "SLURM_NUM_NODES", "SLURM_JOB_NUM_NODES" },
		{ "SLURM_JOB_NNODES", "SLURM_NNODES" },
		{ "SLURM_NUM_TASKS", "SLURM_NTASKS" },
		{ "SLURM_NODE_RANK", "SLURM_NODEID" },
		{ "SLURM_RANK", "SLURM_PROCID" },
		{ "SLURM_NUM_GPUS", "SLURM_GPUS_ON_NODE" },
		{ "SLURM_NGPUS", "SLURM_GPUS_ON_NODE" },
	};
	struct spelling guess = { span_of(name) };

	for (size_t i = 0; i < COUNT_OF(invented); i++)
		if (streq(name, invented[i][0]))
			return invented[i][1];
	for (size_t i = 0; i < COUNT_OF(real); i++)
		spelling_offer(&guess, real[i]);
	return guess.distance && guess.distance <= 2 ? guess.best : NULL;
}

static bool is_name_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static size_t count_uses(struct span text, const char *name)
{
	const char *end = text.at + text.length;
	const size_t length = strlen(name);
	size_t count = 0;

	for (const char *at = text.at; (at = memmem(at, (size_t)(end - at), name, length));
	     at += length)
		count += (at == text.at || !is_name_byte(at[-1])) &&
			 (at + length == end || !is_name_byte(at[length]));
	return count;
}

/* A variable that the script assigns and never uses, and that NAME is one letter away from. */
static const char *meant_own_variable(struct script_state *state, const char *name)
{
	struct span rest = state->text, line, assigned, value;

	if (strlen(name) < 5 || strpbrk(name, "0123456789") || rest.length > SEARCHED_TEXT_MAX ||
	    state->candidates.name_searches++ >= SEARCHES_MAX)
		return NULL;
	while (span_next(&rest, '\n', &line)) {
		const char *other;

		if (!span_split(line, '=', &assigned, &value) ||
		    spelling_distance(assigned, name) != 1 || !is_name_byte(*assigned.at))
			continue;
		other = arena_copy(&state->arena, assigned);
		if (!strpbrk(other, "0123456789") && count_uses(state->text, other) == 1)
			return other;
	}
	return NULL;
}

/* Modules, login profiles and a site's prolog all set variables that sbatch doesn't have. */
static bool is_surely_unset(const struct command_context *context, const char *name)
{
	const struct script_state *state = context->state;

	return !state->has_loaded && state->step.kind == STEP_BATCH &&
	       walk_sees_all_variables(context) && !shell_getenv(context->shell, name).at &&
	       !name_among(span_of(name), NAMES("*SCRATCH*", "*TMP*", "*LOCAL*", "*JOB*", "BASH*",
						"*TYPE", "SHELL*", "PS*", "COLUMNS", "LINES"));
}

void unset_note_use(const struct command_context *context, const char *name)
{
	struct candidates *candidates = &context->state->candidates;
	const bool is_slurms = after_prefix(name, "SLURM_");
	struct arena *arena = walk_arena(context);
	const char *meant;

	if (!shell_is_certain(context->shell) || shell_has_forgotten(context->shell) ||
	    context->state->guesses || candidates->variable_line)
		return;
	meant = is_slurms ? meant_slurm_variable(name) : meant_own_variable(context->state, name);
	candidates->ends_shell =
		!is_slurms && shell_rejects_unset(context->shell) && is_surely_unset(context, name);
	if (!meant && !candidates->ends_shell)
		return;
	candidates->variable_line = shell_line(context->shell);
	candidates->hint =
		meant ? arena_printf(arena, "try $%s", meant) : "set it, or give it a default";
	candidates->message = arena_printf(
		arena, "%s %s, so %s", is_slurms ? "Slurm sets no" : "nothing sets", name,
		candidates->ends_shell ? "set -u ends the script" : "it is empty");
}

/* A name that is only printed, or is tested, does no harm. */
void unset_report(const struct command_context *context)
{
	const struct shell_command *command = context->command;
	struct candidates *candidates = &context->state->candidates;
	const unsigned line = candidates->variable_line;

	candidates->variable_line = 0;
	if (!line || (command->line == line && command->count && !candidates->ends_shell &&
		      name_among(span_of(command->words[0]), NAMES("echo", "printf", "[", "test"))))
		return;
	if (walk_has_room(context->state, line))
		walk_note(context->state, ISSUE_MISSPELT, line, candidates->hint,
			  candidates->message);
}

/* The highest index of an --array such as 0-15%4 or 1,3,5, or 0. */
static uint64_t last_task(const char *indexes)
{
	struct span rest = span_of(indexes), item, first, last, limit;
	uint64_t highest = 0, index;

	span_split(rest, '%', &rest, &limit);
	while (span_next(&rest, ',', &item)) {
		if (!span_split(item, '-', &first, &last))
			last = first;
		if (parse_number(last, 0, COUNT_MAX, &index, NULL) == 0 && index > highest)
			highest = index;
	}
	return highest;
}

void unset_check_element(const struct command_context *context, struct span array,
			 struct span subscript, size_t length)
{
	const char *indexes = context->state->script->request.value[RESOURCE_ARRAY];

	if (indexes && last_task(indexes) >= length &&
	    !shell_assigned_at(context->shell, "SLURM_ARRAY_TASK_ID") &&
	    span_is(subscript, "SLURM_ARRAY_TASK_ID"))
		walk_report(context, ISSUE_ARRAY,
			    arena_printf(walk_arena(context), "try --array=0-%zu", length - 1),
			    "%.*s has %zu element%s, counted from 0, so task %" PRIu64 " gets none",
			    SPAN_ARGS(array), length, plural(length), last_task(indexes));
}
