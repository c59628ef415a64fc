/* SPDX-License-Identifier: Apache-2.0 */
/* Sets the shell reader on a job's script, with the variables that the job will start with. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "readers/script/commands.h"
#include "readers/script/files.h"
#include "readers/script/missing.h"
#include "readers/script/mistakes.h"
#include "readers/script/pyenv.h"
#include "readers/script/substitutions.h"
#include "slurm/directives.h"
#include "slurm/job_size.h"

/* Slurm, trainrig and the launchers set these, whatever the submitter's shell holds. */
static const char *const set_later[] = {
	"*_VISIBLE_DEVICES", "MASTER_*",	 "RANK",   "LOCAL_RANK", "NODE_RANK",
	"WORLD_SIZE",	     "LOCAL_WORLD_SIZE", "OMPI_*", "PMI*",	 "TMPDIR",
	"SLURMD_*",	     "PYTHONPATH",	 NULL,
};

#define GUESSED_GPUS_MAX 64

/* Scripts count their GPUs by this list. Its ids start at 0 where the site confines jobs. */
static const char *guess_devices(struct script_state *state)
{
	const uint64_t gpus = state->step.gpus_per_node;
	const char *list = "0";

	if (state->step.kind != STEP_BATCH || !gpus || gpus > GUESSED_GPUS_MAX || !state->guesses)
		return UNKNOWN_VALUE;
	for (unsigned id = 1; id < gpus; id++)
		list = arena_printf(&state->arena, "%s,%u", list, id);
	return list;
}

/*
 * Scripts that also serve other schedulers default these, as in ${WORLD_SIZE:-1}. On a job's only
 * node, and outside srun, they are probably as the submitter has them.
 */
static bool is_probably_untouched(const struct script_state *state, const char *name)
{
	static const char *const names[] = { "WORLD_SIZE", "RANK", "NODE_RANK", NULL };

	return state->step.kind == STEP_BATCH && state->job.nodes == 1 &&
	       name_among(span_of(name), names);
}

static struct shell_inherited inherited(void *data, const char *name)
{
	struct script_state *state = data;
	const struct script_job *job = state->script;

	if (streq(name, "PWD") || streq(name, "SLURM_SUBMIT_DIR")) {
		const char *path = streq(name, "PWD") ? state->directory : job->workdir;

		return (struct shell_inherited){ path ? path : UNKNOWN_VALUE, true };
	}
	if (streq(name, "SLURM_JOB_NODELIST") || streq(name, "SLURM_NODELIST"))
		return (struct shell_inherited){ NODE_LIST, true };
	if (streq(name, "SLURM_JOB_ID") || streq(name, "SLURM_JOBID"))
		return (struct shell_inherited){ UNKNOWN_WORD, true };
	if (after_prefix(name, "SLURM_")) {
		state->value = step_variable(&job->request, &state->job, &state->step, name);
		return (struct shell_inherited){ state->heterogeneous ? UNKNOWN_VALUE
								      : state->value.text,
						 true };
	}
	if (after_prefix(name, "TRAINRIG_")) {
		const char *value = env_changes_value(&job->exports, name);
		const bool is_sized = state->job.nodes || job->has_world;

		return (struct shell_inherited){ value && is_sized ? value : UNKNOWN_VALUE, true };
	}
	if (streq(name, "CUDA_VISIBLE_DEVICES"))
		return (struct shell_inherited){ guess_devices(state) };
	state->could_guess |= is_probably_untouched(state, name);
	if (name_among(span_of(name), set_later) &&
	    !(state->guesses && is_probably_untouched(state, name)))
		return (struct shell_inherited){ UNKNOWN_VALUE };
	if (state->hidden_environment)
		return (struct shell_inherited){ UNKNOWN_ARGS };
	return (struct shell_inherited){ env_get(job->env, name) };
}

static void note_output(struct script_state *state, const struct shell_command *command)
{
	const char *content = NULL;

	if (command->count == 1 && streq(command->words[0], "cat"))
		content = command->input;
	else if (command->count == 2 && streq(command->words[0], "echo"))
		content = command->words[1];
	generated_note(&state->generated, command->output,
		       command->certain && !command->appends ? content : NULL, true);
	if (word_is_gap(base_name(command->output).at))
		state->may_have_written = state->may_have_made_code = true;
}

static void on_expansion(void *data, struct shell *shell, const char *name, bool is_plain)
{
	struct script_state *state = data;

	if (env_get(state->script->env, name) && !streq(name, "CUDA_VISIBLE_DEVICES"))
		return;
	state->could_guess |= !after_prefix(name, "SLURM_");
	if (is_plain)
		unset_note_use(&(struct command_context){ state, shell }, name);
}

static void on_index(void *data, struct shell *shell, struct span array, struct span subscript,
		     size_t length)
{
	unset_check_element(&(struct command_context){ data, shell }, array, subscript, length);
}

/* bash looks for a bare name on PATH, and then here. SURE is false if PATH can't be searched. */
static const char *find_sourced(const struct command_context *context, const char *name, bool *sure)
{
	const char *folders = walk_getenv(context, "PATH"), *path;
	struct span rest = span_of(folders), folder;

	*sure = strchr(name, '/') != NULL;
	if (*sure)
		return name;
	while (span_next(&rest, ':', &folder)) {
		path = files_resolve(context, arena_printf(&context->state->arena, "%.*s/%s",
							   SPAN_ARGS(folder), name));
		if (folder.length && path && access(path, R_OK) == 0)
			return path;
	}
	*sure = shell_known(folders) && !context->state->has_loaded && strchr(name, '.');
	return name;
}

static enum shell_source on_source(void *data, struct shell *shell, const char *path,
				   struct shell_file *file)
{
	/* These set PATH and variables of their own, and leave a script's alone. */
	static const char *const profiles[] = { "*activate", "*/conda.sh",	"*/mamba.sh",
						"*/.bashrc", "*/.bash_profile", "/etc/profile*",
						NULL };
	struct script_state *state = data;
	const struct command_context context = { state, shell };
	const char *content, *prefix = NULL;
	bool sure;

	if (!name_among(span_of(path), profiles) || strchr(path, '/')) {
		path = find_sourced(&context, path, &sure);
		if (sure)
			missing_check_file(&context, path, "the sourced file");
	}
	if (name_among(span_of(path), profiles)) {
		if (name_fits(span_of(path), "*/bin/activate"))
			prefix = arena_copy(
				&state->arena,
				(struct span){ path, strlen(path) - strlen("bin/activate") });
		pyenv_activate(&context, prefix);
		return SOURCE_HARMLESS;
	}
	if (!files_script(&context, path, false, file))
		return SOURCE_UNKNOWN;
	if (generated_find(&state->generated, path, &content) && !shell_known(content))
		return SOURCE_UNKNOWN;
	file->first_line = file->first_line ? file->first_line : shell_line(shell);
	return SOURCE_FOUND;
}

static bool on_output(void *data, struct shell *shell, const struct shell_command *command,
		      struct text *out)
{
	struct script_state *state = data;
	const bool known = output_of(&(struct command_context){ state, shell, command }, out);

	/* What isn't understood may also make files. */
	state->may_have_written |=
		!known &&
		command_kind((struct words){ command->words, command->count }) >= COMMAND_COPIER;
	return known;
}

static const char *on_cd(void *data, struct shell *shell, const char *path)
{
	const struct command_context context = { data, shell };
	const char *full = files_resolve(&context, path);
	char *real = full ? realpath(full, NULL) : NULL;

	if (!context.state->made_directories)
		missing_check_file(&context, path, "the directory");
	full = arena_copy(&context.state->arena, span_of(real));
	free(real);
	return full;
}

static void on_bad_syntax(void *data, unsigned line)
{
	walk_note(data, ISSUE_SYNTAX, line, "run bash -n on the file",
		  "the shell cannot parse this command, and stops here");
}

static void on_command(void *data, struct shell *shell, const struct shell_command *command)
{
	struct script_state *state = data;
	const struct command_context context = { state, shell, command };
	const struct words words = { command->words, command->count };

	unset_report(&context);
	if (words.count && !command->is_function) {
		mistakes_in_command(&context);
		walk_command(&context, words);
	}
	if (command->output)
		note_output(state, command);
	/* Another node's launcher may also be started by a program that detaches. */
	if (words.count &&
	    (command->background || name_among(base_name(words.at[0]), NAMES("*ssh", "pdsh"))))
		state->has_background_steps = true;
}

/* Some options are no part of a job's size, but take away some of what can be assumed. */
static struct script_state begin(const struct script_job *job, struct script_facts *out)
{
	char *const *value = job->request.value;
	struct script_state state = { job, .out = out };

	state.job = step_of_request(&job->request, job->site_per_node, job->complete);
	state.hidden_environment = value[RESOURCE_EXPORT_FILE] ||
				   (nonempty(value[RESOURCE_EXPORT]) &&
				    !span_is_nocase(span_of(value[RESOURCE_EXPORT]), "ALL"));
	state.contained = value[RESOURCE_CONTAINER] != NULL;
	state.may_have_written = state.may_have_made_code = value[RESOURCE_DEPENDENCY] != NULL;
	state.directory = job->workdir;
	if (value[RESOURCE_CHDIR])
		state.directory = *value[RESOURCE_CHDIR] == '/' ? value[RESOURCE_CHDIR]
				  : job->workdir ? arena_printf(&out->arena, "%s/%s", job->workdir,
								value[RESOURCE_CHDIR])
						 : NULL;
	state.file_count = state.opened = 1;
	if (value[RESOURCE_GPU_BIND] || value[RESOURCE_TRES_BIND])
		state.job.gpus_per_task = 0;
	return state;
}

/* sbatch shows a plugin neither the components that follow, nor pyxis's options. */
static void read_header(struct script_state *state, struct span text)
{
	const char *end = memchr(text.at, '\n', text.length);
	const struct span first = { text.at, end ? (size_t)(end - text.at) : 0 };
	struct directive directive = { 0 };

	state->has_loaded = name_among(first, NAMES("* -l*", "* --login*", "*l"));
	while (directive_next(&text, &directive)) {
		state->heterogeneous |= directive.separates;
		for (int i = 1; i < directive.argc; i++)
			state->contained |= after_prefix(directive.argv[i], "--container") != NULL;
	}
	directive_free(&directive);
	if (state->heterogeneous)
		state->job = (struct step){ STEP_SRUN, .tasks_asked = true };
}

static void note_end(struct script_state *state, enum shell_end end, unsigned line)
{
	static const char *const causes[] = {
		[SHELL_TOO_LONG] = "the script is longer than 4 MiB",
		[SHELL_TOO_DEEP] = "the script nests deeper than 64 levels",
		[SHELL_TOO_MUCH_EXPANSION] = "the script expands to more than 1 MiB",
		[SHELL_NO_MEMORY] = "memory ran out",
	};

	if (end == SHELL_BAD_SYNTAX)
		on_bad_syntax(state, line);
	else if (end != SHELL_FINISHED)
		walk_note(state, ISSUE_LIMIT, line, NULL,
			  arena_printf(&state->out->arena, "%s, so nothing from here on was judged",
				       causes[end]));
}

/* Returns true if a guess would tell more. */
static bool read_once(struct script_state state, const char *const *args)
{
	const struct span text = state.text;
	const struct shell_client client = {
		.context = &state,
		.command = on_command,
		.inherited = inherited,
		.matters = command_text_matters,
		.source = on_source,
		.output = on_output,
		.enter = on_cd,
		.expands = on_expansion,
		.indexes = on_index,
		.rejects = on_bad_syntax,
		/* sbatch runs a copy of the script, so that $0 leads to the original is only a
		   guess. */
		.name = state.guesses ? state.script->name : NULL,
		.guesses = state.guesses,
	};
	const struct command *before = state.out->last_command;
	unsigned line;
	enum shell_end end;

	if (state.contained)
		state.directory = NULL;
	end = shell_read(&client, text, args, &line);
	note_end(&state, end, line);
	if (end == SHELL_FINISHED)
		mistakes_at_end(&state);
	if (state.out->last_command != before)
		state.out->last_command->is_alone =
			state.workers == 1 && !state.has_background_steps && end == SHELL_FINISHED;
	generated_free(&state.generated);
	arena_release(&state.arena, (struct arena){ 0 });
	return end == SHELL_FINISHED &&
	       (state.could_guess || memmem(text.at, text.length, "dirname", 7));
}

/* What only the second reading finds rests on a guess. */
static void finish(struct script_state *state, const char *const *args)
{
	arena_release(&state->arena, (struct arena){ 0 });
	if (!read_once(*state, args))
		return;
	state->guesses = true;
	read_once(*state, args);
}

/* Why sbatch does not take this script, or NULL. */
static const char *rejection(struct span text, const char **hint)
{
	*hint = "convert it with dos2unix";
	if (memmem(text.at, text.length, "\r\n", 2))
		return "the script has DOS line breaks, which sbatch does not take";
	*hint = "save it as UTF-8";
	if (memchr(text.at, '\0', text.length))
		return "the script holds NUL bytes, which sbatch does not take";
	return NULL;
}

void script_read(const struct script_job *job, struct span text, const char *const *args,
		 struct script_facts *out)
{
	struct script_state state = begin(job, out);
	const char *hint, *cause = rejection(text, &hint);

	/* Under sbatch, the user is about to hear it from sbatch itself. */
	if (cause) {
		walk_note(&state, job->complete ? ISSUE_SKIPPED : ISSUE_REJECTED, 1, hint, cause);
		return;
	}
	if (!is_shell_script(text)) {
		walk_note(&state, job->complete ? ISSUE_SKIPPED : ISSUE_UNREAD, 1, NULL,
			  "the script is not for sh or bash, so its commands were not judged");
		return;
	}
	state.text = text;
	read_header(&state, text);
	mistakes_in_header(&state);
	state.step = (struct step){ STEP_BATCH, 1, 1, 1, state.job.gpus_per_node };
	if (state.job.whole_nodes)
		state.step.gpus_per_node = job->site_per_node;
	finish(&state, args);
}

void script_read_file(const struct script_job *job, const char *path, const char *const *args,
		      struct script_facts *out)
{
	struct text content = { 0 };

	if (file_read(path, SHELL_SCRIPT_MAX, &content, NULL) == 0)
		script_read(job, (struct span){ text_string(&content), content.length }, args, out);
	else if (errno == EFBIG)
		note_end(&(struct script_state){ job, .out = out }, SHELL_TOO_LONG, 1);
	text_free(&content);
}

/* Inside a job, srun's request mixes what was typed with what was inherited. */
static void enter_job(struct script_state *state)
{
	const struct script_job *job = state->script;
	struct step *step = &state->step;
	uint64_t per_node = request_count(&job->request, RESOURCE_NTASKS_PER_NODE);

	if (per_node && per_node != step->tasks_per_node)
		step->tasks = step->tasks_per_node = 0;
	state->job = (struct step){ STEP_SRUN, env_count(job->env, "SLURM_JOB_NUM_NODES") };
	/* The job's --gres is hidden, but a step on all nodes includes the one that it is typed on.
	 */
	if (!job_size_of(&job->request, 0).has_gpus && step->nodes &&
	    step->nodes == state->job.nodes)
		step->gpus_per_node = env_count(job->env, "SLURM_GPUS_ON_NODE");
	state->has_background_steps = true;
}

void script_read_command(const struct script_job *job, const char *const *command,
			 struct script_facts *out)
{
	struct script_state state = begin(job, out);

	state.step = state.job;
	if (job->is_step)
		enter_job(&state);
	state.text = span_of("\"$@\"");
	finish(&state, command);
}
