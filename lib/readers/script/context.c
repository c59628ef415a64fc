/* SPDX-License-Identifier: Apache-2.0 */
/* What a command of the script can see, and how it reports. */
#include "readers/script/walk.h"

/* Bounds what crosses the pipe. No real script has this many launches. */
#define NOTED_MAX 2000

struct place walk_place(const struct script_state *state, unsigned line)
{
	const unsigned file = line >> LINE_BITS;

	if (file && file < state->file_count)
		return (struct place){ state->files[file].name, line & (BIT(LINE_BITS) - 1) };
	return (struct place){ state->script->name, state->script->is_command ? 0 : line };
}

void walk_note(struct script_state *state, enum issue_kind kind, unsigned line, const char *name,
	       const char *text)
{
	if (!state->guesses)
		script_facts_add_issue(
			state->out,
			&(struct script_issue){ kind, walk_place(state, line), name, text });
}

bool walk_has_room(struct script_state *state, unsigned line)
{
	if (state->noted++ == NOTED_MAX)
		walk_note(state, ISSUE_LIMIT, line, NULL,
			  "the script has more than 2000 launches and settings, so nothing from "
			  "here on was judged");
	return state->noted <= NOTED_MAX;
}

void walk_report(const struct command_context *context, enum issue_kind kind, const char *hint,
		 const char *format, ...)
{
	const unsigned line = shell_line(context->shell);
	struct text text = { 0 };
	va_list args;

	if (!shell_is_certain(context->shell) || !walk_has_room(context->state, line))
		return;
	va_start(args, format);
	text_vprintf(&text, format, args);
	va_end(args);
	walk_note(context->state, kind, line, hint,
		  arena_copy(walk_arena(context), span_of(text_string(&text))));
	text_free(&text);
}

const char *walk_getenv(const struct command_context *context, const char *name)
{
	return arena_copy(&context->state->arena, shell_getenv(context->shell, name));
}

static bool script_sets(const struct command_context *context, const char *name)
{
	return shell_assigned_at(context->shell, name) != 0;
}

const char *walk_own(const struct command_context *context, const char *name)
{
	const char *value = script_sets(context, name) ? walk_getenv(context, name) : NULL;

	return shell_known(value) ? value : NULL;
}

bool walk_may_have(const struct command_context *context, const char *name)
{
	return script_sets(context, name) || env_get(context->state->script->env, name) ||
	       env_changes_value(&context->state->script->exports, name);
}

bool walk_sees_all_variables(const struct command_context *context)
{
	const struct script_state *state = context->state;

	return !state->hidden_environment && !state->contained && !state->is_wrapped &&
	       !shell_has_forgotten(context->shell);
}

void walk_note_allocator(const struct command_context *context)
{
	static const char *const names[] = { "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF",
					     "PYTORCH_ALLOC_CONF" };
	struct script_state *state = context->state;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		unsigned line = shell_assigned_at(context->shell, names[i]);
		struct span value;

		if (!line || line == state->alloc_lines[i])
			continue;
		value = shell_getenv(context->shell, names[i]);
		if (!shell_known_span(value))
			continue;
		state->alloc_lines[i] = line;
		if (walk_has_room(state, line))
			walk_note(state, ISSUE_VARIABLE, line, names[i],
				  arena_copy(walk_arena(context), value));
	}
}

void walk_forget_variables(const struct command_context *context)
{
	walk_note_allocator(context);
	shell_forget(context->shell);
}

bool walk_resizes_job(const struct command_context *context)
{
	static const char *const names[] = { "SLURM_NTASKS",	      "SLURM_NPROCS",
					     "SLURM_NNODES",	      "SLURM_JOB_NUM_NODES",
					     "SLURM_NTASKS_PER_NODE", "SLURM_GPUS_PER_NODE",
					     "SLURM_JOB_ID" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (script_sets(context, names[i]))
			return true;
	return false;
}

const char *walk_device_variable(const struct command_context *context)
{
	if (script_sets(context, "HIP_VISIBLE_DEVICES"))
		return "HIP_VISIBLE_DEVICES";
	if (script_sets(context, "ROCR_VISIBLE_DEVICES") &&
	    !script_sets(context, "CUDA_VISIBLE_DEVICES"))
		return "ROCR_VISIBLE_DEVICES";
	return "CUDA_VISIBLE_DEVICES";
}

bool walk_picks_gpus(const struct command_context *context)
{
	return script_sets(context, walk_device_variable(context));
}

/* A step that is sized like its job has all of a node's GPUs. Any other may have fewer. */
uint64_t walk_visible_gpus(const struct command_context *context)
{
	const struct script_state *state = context->state;
	const struct step *step = &state->step;

	if (walk_picks_gpus(context))
		return 0;
	if (step->kind == STEP_SRUN && (step->gpus_per_task || step->own_gpus || !step->tasks ||
					step->tasks != state->job.tasks))
		return 0;
	return step->gpus_per_node;
}
