/* SPDX-License-Identifier: Apache-2.0 */
/* A trainer's settings against its DeepSpeed file, and the batch rules of GRPO and verl. */
#include "subjects/launch/rules.h"

static void check_count(const struct value *flag, const struct value *file, struct findings *out)
{
	if (!values_disagree(flag, file))
		return;
	findings_add(out, &launch_rules[RULE_DEEPSPEED], "%s differs from %s in %s",
		     SPELLED(*flag, flag->number), SPELLED(*file, file->number),
		     QUOTE(file->origin.place.file));
	findings_suggest(out, &flag->origin, file->number);
}

/* A program may set its precision itself, so this is a guess. */
static void check_precision(const char *name, const struct value *flag, const struct value *file,
			    struct findings *out)
{
	if (!values_disagree(flag, file))
		return;
	findings_add_at(out, &launch_rules[RULE_DEEPSPEED], LEVEL_WARN,
			"%s is %s in %s, but not for the trainer", name,
			file->number == SWITCH_YES ? "on" : "off", QUOTE(file->origin.place.file));
	findings_hint(out, "try \"enabled\": \"auto\" there");
}

static void check_deepspeed(const struct value *settings, struct findings *out)
{
	if (settings[SETTING_FILE_FP16].number == SWITCH_YES &&
	    settings[SETTING_FILE_BF16].number == SWITCH_YES) {
		findings_add(out, &launch_rules[RULE_DEEPSPEED], "%s enables both fp16 and bf16",
			     QUOTE(settings[SETTING_FILE_FP16].origin.place.file));
		findings_hint(out, "keep one of them");
		return;
	}
	check_count(&settings[SETTING_MICRO_BATCH], &settings[SETTING_FILE_MICRO_BATCH], out);
	check_count(&settings[SETTING_GRAD_ACCUM], &settings[SETTING_FILE_GRAD_ACCUM], out);
	check_precision("fp16", &settings[SETTING_FP16], &settings[SETTING_FILE_FP16], out);
	check_precision("bf16", &settings[SETTING_BF16], &settings[SETTING_FILE_BF16], out);
}

static uint64_t step_batch(const struct command *command)
{
	return times(command->settings[SETTING_MICRO_BATCH].number,
		     command->runs[RUN_TRAINER].figures[FIGURE_WORLD].number);
}

/* The completions that GRPO generates at once, or 0. */
static uint64_t generation_batch(const struct command *command)
{
	const struct value *settings = command->settings;
	const uint64_t step = step_batch(command);

	if (value_is_stated(&settings[SETTING_GENERATION_BATCH]))
		return step ? settings[SETTING_GENERATION_BATCH].number : 0;
	if (value_is_stated(&settings[SETTING_GENERATION_STEPS]))
		return times(step, settings[SETTING_GENERATION_STEPS].number);
	if (value_is_stated(&settings[SETTING_GRAD_ACCUM]))
		return times(step, settings[SETTING_GRAD_ACCUM].number);
	return step;
}

/* Only the names say that the program is TRL's, so this is a guess. */
static void check_generations(const struct command *command, struct findings *out)
{
	const struct value *generations = &command->settings[SETTING_GENERATIONS];
	const struct value *stated = &command->settings[SETTING_GENERATION_BATCH];
	const uint64_t world = command->runs[RUN_TRAINER].figures[FIGURE_WORLD].number;
	const uint64_t batch = generation_batch(command);
	uint64_t fit = generations->number;

	if (fit && batch && batch % step_batch(command)) {
		findings_add_at(out, &launch_rules[RULE_GENERATIONS], LEVEL_WARN,
				"%s is no multiple of a step's " N " samples on " N " rank%s",
				SPELLED(*stated, batch), step_batch(command), world, plural(world));
		findings_suggest(out, &stated->origin,
				 (batch / step_batch(command) + 1) * step_batch(command));
		return;
	}
	if (!fit || batch % fit == 0)
		return;
	findings_add_at(out, &launch_rules[RULE_GENERATIONS], LEVEL_WARN,
			"a step's " N " completions, on " N " rank%s, are no whole groups of " N
			" generations",
			batch, world, plural(world), fit);
	for (fit = fit < 1024 ? fit : 1024; batch % fit;)
		fit--;
	if (fit > 1)
		findings_suggest(out, &generations->origin, fit);
	else
		findings_hint(out, "make the batch a multiple of " N, generations->number);
}

static void check_rollouts(const struct command *command, struct findings *out)
{
	const struct value *prompts = &command->settings[SETTING_PROMPTS],
			   *mini = &command->settings[SETTING_MINI_BATCH];
	const uint64_t rollouts = prompts->number * command->settings[SETTING_ROLLOUTS].number,
		       world = command->launch.world;

	if (prompts->number && prompts->number < mini->number) {
		findings_add(out, &launch_rules[RULE_GENERATIONS],
			     "%s cannot fill a mini-batch of " N,
			     SPELLED(*prompts, prompts->number), mini->number);
		findings_suggest(out, &mini->origin, prompts->number);
	} else if (world && rollouts % world) {
		findings_add(out, &launch_rules[RULE_GENERATIONS],
			     "a step's " N " rollouts do not divide among " N " GPUs", rollouts,
			     world);
		findings_suggest(out, &prompts->origin, (prompts->number / world + 1) * world);
	}
}

void check_trainer(const struct command *command, struct findings *out)
{
	check_deepspeed(command->settings, out);
	check_generations(command, out);
	check_rollouts(command, out);
}
