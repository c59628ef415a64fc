/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/mistakes.h"

#include <errno.h>
#include <slurm/slurm_version.h>
#include <unistd.h>

#include "readers/script/commands.h"
#include "slurm/directives.h"

/* Slurm 23.02, which makes the directories of a job's logs. */
#define MAKES_LOG_DIRECTORIES (SLURM_VERSION_NUMBER >= 0x170200)

static bool has(struct span line, const char *text)
{
	return memmem(line.at, line.length, text, strlen(text)) != NULL;
}

/* After a here-document or an open quote, such a line may belong to another script. */
static bool may_quote_a_script(struct span line)
{
	size_t singles = 0, doubles = 0;

	for (size_t i = 0; i < line.length; i++) {
		singles += line.at[i] == '\'';
		doubles += line.at[i] == '"';
	}
	return singles % 2 || doubles % 2 || has(line, "<<") || has(line, "sbatch");
}

/* One that follows the last command is a note, and not meant for sbatch. */
static void check_directives(struct script_state *state, struct span text)
{
	unsigned first_command = 0, late = 0;
	struct span line;

	for (unsigned number = 1; span_next(&text, '\n', &line); number++) {
		if (first_command && !late && name_fits(line, "#SBATCH -*"))
			late = number;
		span_skip(&line, BYTE_ORDER_MARK);
		if (!line.length || *line.at == '#')
			continue;
		if (late)
			walk_note(state, ISSUE_DIRECTIVE, late,
				  arena_printf(&state->out->arena, "move it above line %u",
					       first_command),
				  "sbatch ignores this #SBATCH line, which comes after a command");
		if (late || may_quote_a_script(line))
			return;
		first_command = first_command ? first_command : number;
	}
}

/* The last #SBATCH line that gives RESOURCE a value, or 0. */
static unsigned header_line(const struct script_state *state, enum resource resource)
{
	const struct resource_row *row = &resource_table[resource];
	struct directive directive = { 0 };
	struct span rest = state->text;
	unsigned line = 0;

	while (directive_next(&rest, &directive)) {
		for (int i = 1; i < directive.argc; i++) {
			const char *word = directive.argv[i], *name = after_prefix(word, "--");

			if (name ? span_is((struct span){ name, strcspn(name, "=") }, row->name)
				 : word[0] == '-' && word[1] == row->letter)
				line = directive.line;
		}
	}
	directive_free(&directive);
	return line;
}

static void check_log(struct script_state *state, enum resource resource)
{
	const char *path = state->script->request.value[resource];
	const char *slash = path ? strrchr(path, '/') : NULL, *workdir = state->script->workdir,
		   *folder;
	char link[1];

	if (MAKES_LOG_DIRECTORIES || !slash || !workdir || !state->directory ||
	    state->may_have_written)
		return;
	folder = arena_printf(&state->arena, "%s%s%.*s", *path == '/' ? "" : state->directory,
			      *path == '/' ? "" : "/", (int)(slash - path), path);
	if (after_prefix(folder, workdir) && !strchr(folder, '%') &&
	    readlink(folder, link, sizeof(link)) < 0 && errno == ENOENT)
		walk_note(state, ISSUE_MISSING, header_line(state, resource),
			  "make it before you submit",
			  arena_printf(&state->out->arena,
				       "the log's directory %s does not exist, so the job would "
				       "fail and leave no log",
				       QUOTE_N(path, (size_t)(slash - path))));
}

void mistakes_in_header(struct script_state *state)
{
	const struct span text = state->text;

	check_directives(state, text);
	/* A script that is run by hand may make the directory, and then submit itself. */
	if (!state->script->complete && has(text, "mkdir") && has(text, "sbatch "))
		return;
	check_log(state, RESOURCE_OUTPUT);
	check_log(state, RESOURCE_ERROR);
}

static void check_continuation(const struct command_context *context, enum command_kind kind)
{
	const struct shell_command *command = context->command;
	struct candidates *candidates = &context->state->candidates;
	const struct span key = argument_of(command->words[0]).key;
	const bool is_override = key.at[key.length] && memchr(key.at, '.', key.length) &&
				 !memchr(key.at, '/', key.length);
	const bool follows_blank =
		candidates->blank_line && (kind == COMMAND_OTHER || kind == COMMAND_PYTHON_SCRIPT);

	if (shell_known_span(key) &&
	    (follows_blank ||
	     (command->typed && ((name_fits(key, "--*") && key_name(key).length) || is_override))))
		walk_report(context, ISSUE_CONTINUATION,
			    "end the line before it with a backslash, with no blank or comment "
			    "after that",
			    "%s is run as a command of its own", QUOTE_SPAN(key));
	candidates->blank_line = 0;
	if (kind != COMMAND_INERT && streq(command->words[command->count - 1], " ") &&
	    has(context->state->text, "\\ \n"))
		candidates->blank_line = command->line;
}

static void check_assignment(const struct command_context *context, enum command_kind kind)
{
	const struct shell_command *command = context->command;
	const char *name = command->words[0];

	if (kind == COMMAND_OTHER && command->typed && command->count > 1 && command->count <= 3 &&
	    streq(command->words[1], "=") && !strpbrk(name, "/.-") && shell_known(name))
		walk_report(context, ISSUE_MISSPELT, "drop the blanks around the =",
			    "%s is run as a command, and nothing is assigned", QUOTE(name));
}

/* `trainrig check` may not have been given the arguments that sbatch will be. */
static bool may_lack_arguments(const struct script_state *state)
{
	return !state->script->complete && (has(state->text, "$#") || has(state->text, "$1") ||
					    has(state->text, "${1") || has(state->text, "$@"));
}

static void check_exit(const struct command_context *context)
{
	const struct shell_command *command = context->command;
	const struct script_state *state = context->state;
	uint64_t status;

	if (state->workers || !command->in_main_shell || command->count != 2 ||
	    parse_number(span_of(command->words[1]), 1, 255, &status, NULL) < 0)
		return;
	if (may_lack_arguments(state))
		walk_report(context, ISSUE_SKIPPED, NULL,
			    "the script exits with an error here; its arguments go after --");
	else
		walk_report(context, ISSUE_EXIT, "see the test that leads here",
			    "the script exits here with status %u, before it starts any work",
			    (unsigned)status);
}

/* Notes a trap for the signal of --signal=B:..., which Slurm sends to the batch shell alone. */
static void note_trap(const struct command_context *context)
{
	const struct shell_command *command = context->command;
	const char *asked = context->state->script->request.value[RESOURCE_SIGNAL];
	struct candidates *candidates = &context->state->candidates;
	struct span flags, signal, lead;

	candidates->has_trap = true;
	if (!asked || !command->in_main_shell ||
	    !span_split(span_of(asked), ':', &flags, &signal) ||
	    !memchr(flags.at, 'B', flags.length))
		return;
	span_split(signal, '@', &signal, &lead);
	span_skip(&signal, "SIG");
	for (size_t i = 2; i < command->count; i++) {
		const char *name = after_prefix(command->words[i], "SIG");

		if (span_is(signal, name ? name : command->words[i]))
			candidates->trap_line = *command->words[1] && !streq(command->words[1], "-")
							? command->line
							: 0;
	}
}

void mistakes_in_command(const struct command_context *context)
{
	const struct shell_command *command = context->command;
	const enum command_kind kind =
		command_kind((struct words){ command->words, command->count });
	const char *name = command->words[0];

	check_continuation(context, kind);
	check_assignment(context, kind);
	if (streq(name, "exit"))
		check_exit(context);
	else if (streq(name, "trap"))
		note_trap(context);
	/* Any other command may last as long as the work does. */
	if (!command->background && !name_among(span_of(name), NAMES("echo", "printf", "date")))
		context->state->candidates.background_line = 0;
}

void mistakes_in_work(const struct command_context *context)
{
	const struct shell_command *command = context->command;
	struct script_state *state = context->state;
	struct candidates *candidates = &state->candidates;

	if (!command->certain || state->levels)
		return;
	if (command->background)
		candidates->background_line = command->line;
	candidates->foreground_line = command->background ? 0 : command->line;
}

/* The seconds of a limit such as 00:00:30 or 0:30, if it is below a minute. Else 0. */
static uint64_t seconds_of(const char *limit)
{
	const char *last = limit ? strrchr(limit, ':') : NULL;
	uint64_t seconds = 0;

	if (last && limit + strspn(limit, "0:") >= last && !strchr(limit, '-'))
		parse_number(span_of(last + 1), 1, 59, &seconds, NULL);
	return seconds;
}

/* sbatch shows a plugin the limit rounded up to a minute, so the header tells what was written. */
static uint64_t written_seconds(struct script_state *state)
{
	const char *limit = state->script->request.value[RESOURCE_TIME];
	struct directive directive = { 0 };
	struct span rest = state->text;
	uint64_t seconds = seconds_of(limit);

	while (state->script->complete && streq(limit, "00:01:00") &&
	       directive_next(&rest, &directive)) {
		for (int i = 1; i < directive.argc; i++) {
			const char *word = directive.argv[i];

			if (after_prefix(word, "--time="))
				seconds = seconds_of(strchr(word, '=') + 1);
			else if ((streq(word, "--time") || streq(word, "-t")) &&
				 i + 1 < directive.argc)
				seconds = seconds_of(directive.argv[i + 1]);
		}
	}
	directive_free(&directive);
	return seconds;
}

static void check_time_limit(struct script_state *state)
{
	const uint64_t seconds =
		state->workers && state->job.gpus_per_node ? written_seconds(state) : 0;

	if (seconds && seconds < 30)
		walk_note(
			state, ISSUE_TIME_LIMIT, header_line(state, RESOURCE_TIME),
			"--time is HOURS:MINUTES:SECONDS, or MINUTES:SECONDS",
			arena_printf(
				&state->out->arena,
				"the time limit is %u second%s, which Slurm rounds up to a minute",
				(unsigned)seconds, plural(seconds)));
}

void mistakes_at_end(struct script_state *state)
{
	const struct candidates *candidates = &state->candidates;

	check_time_limit(state);
	if (candidates->background_line && !candidates->has_trap && !state->script->is_command)
		walk_note(state, ISSUE_NO_WAIT, candidates->background_line, "add wait after it",
			  "the script ends while this runs in the background, and the job ends "
			  "with it");
	/* Only the last piece of work is sure to be a long one. */
	if (candidates->trap_line && candidates->foreground_line > candidates->trap_line &&
	    !state->has_background_steps)
		walk_note(state, ISSUE_LATE_TRAP, candidates->foreground_line,
			  "end it with &, and add wait after it",
			  "the trap for the job's --signal can't run until this command has ended");
}
