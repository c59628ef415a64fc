/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/programs/programs.h"

#include "readers/programs/program.h"

/* clang-format off */
/* Trainers are tried in this order, and the last takes any Python program. */
#define PROGRAMS(ROW) \
	ROW(torchrun) \
	ROW(torchtune) \
	ROW(accelerate) \
	ROW(deepspeed) \
	ROW(deepspeed_node) \
	ROW(vllm) \
	ROW(sglang) \
	ROW(trl) \
	ROW(trl_server) \
	ROW(verl) \
	ROW(verl_recipe) \
	ROW(llamafactory) \
	ROW(axolotl) \
	ROW(swift) \
	ROW(mpirun) \
	ROW(ray) \
	ROW(apptainer) \
	ROW(megatron) \
	ROW(torchtitan) \
	ROW(megatron_bridge) \
	ROW(nemo) \
	ROW(axolotl_module) \
	ROW(deepspeed_client) \
	ROW(transformers)

#define DECLARE(name) extern const struct program name##_program;
#define POINT_TO(name) &name##_program,

PROGRAMS(DECLARE)
static const struct program *const programs[] = { PROGRAMS(POINT_TO) NULL };
/* clang-format on */

/* Trainer's options have long names, and anything shorter is the start of several of them. */
static const struct grammar python_grammar = { .abbreviation_min = 10 };

const struct program *programs_find(struct words *words)
{
	const struct span name = base_name(words->at[0]);
	const struct span verb = span_of(words->count > 1 ? words->at[1] : "");

	for (const struct program *const *row = programs; *row; row++) {
		const struct match *match = &(*row)->match;

		if (!name_among(name, match->commands) ||
		    (match->verbs && !name_among(verb, match->verbs)))
			continue;
		*words = words_after(*words, match->verbs ? 2 : 1);
		return *row;
	}
	return NULL;
}

const struct program *programs_find_module(const struct command_context *context,
					   const char *module, struct words args)
{
	struct program_settings settings = settings_parse(context, &python_grammar, args);
	const struct program *found = NULL;

	for (const struct program *const *row = programs; *row && !found; row++) {
		const struct match *match = &(*row)->match;

		if ((*row)->role != ROLE_LAUNCHER)
			continue;
		/* Under several tasks, such a module is the ranks themselves. */
		if (name_among(span_of(module), match->modules) ||
		    (match->setting && context->state->step.tasks <= 1 &&
		     setting_argument(&settings, match->setting).key.at))
			found = *row;
	}
	settings_free(&settings);
	return found;
}

bool programs_is_wrapper(const struct program *program)
{
	return program->role == ROLE_WRAPPER;
}

struct words programs_unwrap(const struct program *wrapper, const struct command_context *context,
			     struct words args)
{
	return wrapper->unwrap(context, args);
}

struct python_program programs_read_launcher(const struct program *launcher,
					     const struct command_context *context,
					     struct words args, struct command *command)
{
	struct invocation call = { launcher, context, NULL,
				   settings_parse(context, &launcher->grammar, args),
				   .command = command };
	struct python_program python = { 0 };

	if (command)
		launch_read(&call);
	if (launcher->grammar.valued) {
		python.words = call.settings.operands;
		python.is_module = call_mentions(&call, "m") || call_mentions(&call, "module");
		python.is_on_path = call_mentions(&call, "no_python") ||
				    call.settings.has_open_gap || call.settings.unknown.key.at;
	}
	settings_free(&call.settings);
	return python;
}

static bool identifies(const struct program *trainer, struct invocation *call)
{
	const struct match *match = &trainer->match;
	bool has_own_key;

	memset(call->given, 0, sizeof(call->given));
	settings_take(&call->settings, trainer->borrowed_keys, trainer->takes_overrides,
		      call->given);
	has_own_key = settings_take(&call->settings, trainer->keys, trainer->takes_overrides,
				    call->given);
	return has_own_key || name_among(base_name(call->script), match->scripts) ||
	       name_among(span_of(call->script), match->modules);
}

void programs_read_trainer(const struct command_context *context, struct words python,
			   struct command *command)
{
	struct invocation call = { NULL, context, .command = command };

	if (!python.count)
		return;
	/* A hole may have held the script, and then its options follow at once. */
	call.script = python.at[0][0] == '-' ? "" : python.at[0];
	call.settings =
		settings_parse(context, &python_grammar, words_after(python, *call.script != '\0'));
	for (const struct program *const *row = programs; *row && !call.program; row++)
		if ((*row)->role == ROLE_TRAINER && identifies(*row, &call))
			call.program = *row;
	if (call.program && !command->launch.launcher)
		launch_count_direct(&call);
	if (call.program)
		call.program->read(&call);
	settings_free(&call.settings);
}

bool programs_know(const char *word)
{
	const bool is_setting = *word == '-' || strchr(word, '=');
	const struct span name = argument_of(word).name;

	for (const struct program *const *row = programs; *row; row++) {
		const struct program *program = *row;

		if (is_setting && keys_find(program->keys, name))
			return true;
		if (!is_setting && (name_among(base_name(word), program->match.commands) ||
				    name_among(span_of(word), program->match.modules)))
			return true;
	}
	return false;
}
