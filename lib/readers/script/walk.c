/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/walk.h"

#include "readers/programs/programs.h"
#include "readers/script/commands.h"
#include "readers/script/files.h"
#include "readers/script/missing.h"
#include "readers/script/mistakes.h"
#include "readers/script/pyenv.h"

static bool hides_gpus(const struct command_context *context)
{
	struct span visible = shell_getenv(context->shell, walk_device_variable(context));

	return walk_picks_gpus(context) && visible.at &&
	       (!visible.length || span_is(visible, "-1"));
}

static bool only_prints_help(struct words args)
{
	for (size_t i = 0; i < args.count; i++)
		if (streq(args.at[i], "--help"))
			return true;
	return false;
}

static void check_pythonpath(const struct command_context *context)
{
	if (walk_own(context, "PYTHONPATH"))
		walk_note(context->state, ISSUE_PYTHONPATH,
			  shell_assigned_at(context->shell, "PYTHONPATH"),
			  "add :$PYTHONPATH to its end",
			  "this PYTHONPATH drops the hook by which --train-profile reaches Python");
}

static struct command new_command(const struct command_context *context, struct words args)
{
	const struct script_state *state = context->state;
	struct command command = { walk_place(state, context->command->line), state->job,
				   state->step, .is_guess = state->guesses };

	for (size_t i = 0; i < args.count; i++)
		command.varies |= !shell_known(args.at[i]);
	command.hides_gpus = hides_gpus(context);
	command.picks_gpus = walk_picks_gpus(context) || state->is_wrapped;
	command.has_background_steps =
		state->has_background_steps || context->command->background || state->is_wrapped;
	command.joins_other_jobs = state->has_submitted;
	command.has_unknown_option = state->has_unknown_option;
	command.is_wrapped = state->is_wrapped;
	pyenv_read(context, &command);
	return command;
}

/* PYTHON is the program to run, or holds LAUNCHER's arguments if there is one. */
static void note_launch(const struct command_context *context, const struct program *launcher,
			struct python_program python)
{
	struct script_state *state = context->state;
	const unsigned line = context->command->line;
	struct command command;

	if (only_prints_help(python.words) ||
	    (state->guesses && shell_has_forgotten(context->shell)))
		return;
	/* The counts of a command that may not be reached are not judged, but its files' names are.
	 */
	if (!context->command->certain) {
		if (launcher) {
			python = programs_read_launcher(launcher, context, python.words, NULL);
			walk_note(state, ISSUE_SKIPPED, line, NULL,
				  "a launch that the script may not reach");
		}
		missing_check_python(context, &python);
		return;
	}
	command = new_command(context, python.words);
	if (launcher)
		python = programs_read_launcher(launcher, context, python.words, &command);
	missing_check_python(context, &python);
	check_pythonpath(context);
	programs_read_trainer(context, python.words, &command);
	state->trainers += command.runs[RUN_TRAINER].trainer != NULL;
	/* A plain Python program is of interest if it turns out to be all that the job does. */
	if ((command_is_launch(&command) || command.pytorch.prefix || !state->workers) &&
	    walk_has_room(state, line))
		script_facts_add_command(state->out, &command);
}

/* Returns false if WORDS start no shell script that can be read. */
static bool walk_script(const struct command_context *context, struct words words,
			bool by_first_line)
{
	struct script_state *state = context->state;
	const char *python = state->python;
	struct shell_file file;

	if (!files_script(context, words.at[0], by_first_line, &file)) {
		if (strchr(words.at[0], '/'))
			missing_check_code(context, words.at[0], "the script");
		state->may_have_written = state->may_have_made_code = true;
		state->workers++;
		return false;
	}
	state->levels++;
	shell_read_child_file(context->shell, &file, words.at + 1, words.count - 1);
	state->levels--;
	state->python = python;
	return true;
}

static void walk_python(const struct command_context *context, struct words args)
{
	struct python_program python = { 0 };
	const struct program *launcher;

	while (args.count && args.at[0][0] == '-' && !streq(args.at[0], "-m")) {
		if (streq(args.at[0], "-c") || streq(args.at[0], "-"))
			return;
		args = words_after(args,
				   streq(args.at[0], "-W") || streq(args.at[0], "-X") ? 2 : 1);
	}
	if (!args.count)
		return;
	python.is_module = streq(args.at[0], "-m") && args.count > 1;
	if (python.is_module) {
		launcher = programs_find_module(context, args.at[1], words_after(args, 2));
		python.words = words_after(args, launcher ? 2 : 1);
	} else {
		python.words = args;
		launcher = programs_find(&python.words);
		if (launcher && programs_is_wrapper(launcher))
			return;
	}
	/* A hole here may be a launcher. */
	if (!launcher && word_is_open(python.words.at[0]))
		context->state->step = (struct step){ STEP_UNKNOWN };
	note_launch(context, launcher, python);
}

static void walk_shell(const struct command_context *context, struct words args)
{
	struct script_state *state = context->state;
	const char *script = context->command->input;
	bool inline_text = false, from_stdin = false;

	for (; args.count && strchr("-+", args.at[0][0]) && args.at[0][0];
	     args = words_after(args, 1)) {
		const char *letters = args.at[0][1] == '-' ? "" : args.at[0];

		inline_text |= strchr(letters, 'c') != NULL;
		from_stdin |= strchr(letters, 's') != NULL;
		state->has_loaded |= strchr(letters, 'l') || streq(args.at[0], "--login");
		if (strchr(letters, 'n'))
			return;
		if (strpbrk(letters, "oO"))
			args = words_after(args, 1);
	}
	if (inline_text)
		script = args.count ? args.at[0] : NULL;
	if (args.count && !inline_text && !from_stdin) {
		walk_script(context, args, false);
		return;
	}
	args = words_after(args, inline_text ? 2 : 0);
	if (script)
		shell_read_child(context->shell, script, args.at, args.count);
	else
		state->may_have_written = state->may_have_made_code = true;
}

static struct words skip_env(const struct command_context *context, struct words args)
{
	for (; args.count; args = words_after(args, 1)) {
		if (args.at[0][0] == '-')
			return words_after(args, args.count);
		if (!strchr(args.at[0], '='))
			break;
		shell_putenv(context->shell, args.at[0]);
	}
	return args;
}

static void set_variable(const struct command_context *context, const char *name, const char *value)
{
	shell_putenv(context->shell, arena_printf(&context->state->arena, "%s=%s", name,
						  value ? value : UNKNOWN_VALUE));
}

static struct words skip_srun(const struct command_context *context, struct words args)
{
	struct script_state *state = context->state;
	struct srun srun = srun_read(context, args);
	struct span exports = span_of(srun.exports), item;

	if (state->step.kind != STEP_BATCH || walk_resizes_job(context))
		srun.step = (struct step){ STEP_UNKNOWN };
	state->step = srun.step;
	state->contained |= srun.contains || srun.step.kind == STEP_UNKNOWN;
	state->has_unknown_option |= srun.has_unknown_option;
	while (span_next(&exports, ',', &item))
		shell_putenv(context->shell, arena_copy(&state->arena, item));
	/* Slurm and trainrig set these afresh for each task. */
	if (walk_picks_gpus(context) && !hides_gpus(context) &&
	    !streq(walk_device_variable(context), "HIP_VISIBLE_DEVICES"))
		set_variable(context, walk_device_variable(context), NULL);
	set_variable(context, "PYTHONPATH", NULL);
	if (srun.directory || srun.contains)
		set_variable(context, "PWD",
			     srun.contains ? NULL : files_resolve(context, srun.directory));
	if (srun.changes_environment)
		walk_forget_variables(context);
	return srun.command;
}

static struct words skip_wrapper(const struct command_context *context, struct words words,
				 enum command_kind kind)
{
	struct script_state *state = context->state;
	const struct words command = command_among(words_after(words, 1));
	bool may_drop_variables = kind == COMMAND_SPREADER;

	for (const char *const *word = words.at + 1; word < command.at; word++)
		may_drop_variables |= name_among(
			span_of(*word), NAMES("--env*", "-e", "--cleanenv", "--contain*", "-C"));
	state->contained |= kind != COMMAND_PREFIX;
	if (kind == COMMAND_SPREADER)
		state->step = (struct step){ STEP_UNKNOWN };
	if (may_drop_variables)
		walk_forget_variables(context);
	return command;
}

/* Goes past the programs that only start another. */
static struct words skip_prefixes(const struct command_context *context, struct words words)
{
	struct script_state *state = context->state;

	for (int depth = 0; words.count && depth < SHELL_DEPTH_MAX; depth++) {
		const enum command_kind kind = command_kind(words);
		struct words args = words;
		const struct program *program = programs_find(&args);

		if (word_is_gap(words.at[0])) {
			if (word_is_open(words.at[0]))
				state->step = (struct step){ STEP_UNKNOWN };
			state->contained = true;
			words = words_after(words, 1);
		} else if (program && programs_is_wrapper(program)) {
			words = programs_unwrap(program, context, args);
		} else if (kind == COMMAND_SRUN) {
			words = skip_srun(context, words_after(words, 1));
		} else if (kind == COMMAND_ENV) {
			words = skip_env(context, words_after(words, 1));
		} else if (kind >= COMMAND_PREFIX) {
			words = skip_wrapper(context, words, kind);
		} else {
			break;
		}
	}
	return words;
}

/* A site's own tool that is given a launcher. In a job of several nodes it may do srun's work. */
static bool wraps_launcher(const struct command_context *context, struct words words)
{
	const struct script_state *state = context->state;
	struct words args = words_after(words, 1);
	const struct program *program = args.count ? programs_find(&args) : NULL;

	return program && !programs_is_wrapper(program) && strchr(words.at[0], '/') &&
	       (state->step.kind == STEP_SRUN || state->job.nodes == 1);
}

/* Returns true if WORDS start a shell, whose own commands have then been walked. */
static bool walk_as_shell(const struct command_context *context, struct words words,
			  enum command_kind kind)
{
	const char *path = words.at[0];

	if (kind == COMMAND_SHELL) {
		walk_shell(context, words_after(words, 1));
		return true;
	}
	if (!strchr(path, '/'))
		return false;
	missing_check_executable(context, path);
	if (!name_among(span_of(path), NAMES("*.sh", "*.bash")) &&
	    (kind != COMMAND_OTHER || !files_is_shell_script(context, path)))
		return false;
	return walk_script(context, words, true) || !wraps_launcher(context, words);
}

static void walk_program(const struct command_context *context, struct words words,
			 enum command_kind kind)
{
	struct script_state *state = context->state;
	const unsigned trainers = state->trainers;
	struct words args = words;
	const struct program *launcher = programs_find(&args);
	bool is_worker;

	if (!launcher && walk_as_shell(context, words, kind))
		return;
	if (!launcher && kind == COMMAND_OTHER && wraps_launcher(context, words)) {
		state->is_wrapped = state->contained = true;
		words = args = words_after(words, 1);
		launcher = programs_find(&args);
	}
	state->program = words.at[0];
	if (launcher || kind == COMMAND_PYTHON_SCRIPT)
		note_launch(context, launcher, (struct python_program){ args, .is_on_path = true });
	else if (kind == COMMAND_PYTHON)
		walk_python(context, words_after(words, 1));

	is_worker = launcher || kind == COMMAND_PYTHON || state->step.kind != STEP_BATCH;
	if (is_worker)
		mistakes_in_work(context);
	state->workers += is_worker || context->command->background;
	state->has_submitted |= kind == COMMAND_SBATCH;
	state->may_have_written = true;
	state->may_have_made_code |=
		kind == COMMAND_COPIER ||
		(words.count > 1 && name_among(span_of(words.at[1]), NAMES("build", "pull"))) ||
		strchr(words.at[0], '/') || !shell_known(words.at[0]);
	/* Any program but a trainer may rewrite the files that it is given. */
	for (size_t i = 1; state->trainers == trainers && i < words.count; i++)
		generated_note(&state->generated, words.at[i], NULL, false);
}

static void walk_words(const struct command_context *context, struct words words)
{
	struct script_state *state = context->state;
	const enum command_kind kind = words.count ? command_kind(words) : COMMAND_OTHER;

	if (kind == COMMAND_INERT) {
		state->made_directories |= streq(words.at[0], "mkdir");
		state->changed_modes |= streq(words.at[0], "chmod");
	} else if (kind == COMMAND_MODULE || kind == COMMAND_ACTIVATE) {
		pyenv_activate(context,
			       kind == COMMAND_ACTIVATE && words.count == 3 ? words.at[2] : NULL);
	} else if (words.count) {
		walk_note_allocator(context);
		walk_program(context, words, kind);
	} else {
		walk_note_allocator(context);
		state->may_have_written = true;
	}
}

void walk_command(const struct command_context *context, struct words words)
{
	struct script_state *state = context->state;
	const struct step step = state->step;
	const struct launch *outer_launch = state->outer_launch;
	const bool contained = state->contained, shares_directory = state->shares_directory;
	const bool is_wrapped = state->is_wrapped, has_unknown_option = state->has_unknown_option;

	walk_words(context, skip_prefixes(context, words));
	state->step = step;
	state->outer_launch = outer_launch;
	state->contained = contained;
	state->shares_directory = shares_directory;
	state->is_wrapped = is_wrapped;
	state->has_unknown_option = has_unknown_option;
}
