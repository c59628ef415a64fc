/* SPDX-License-Identifier: Apache-2.0 */
/* axolotl keeps its layout in one YAML file. From src/axolotl/cli/main.py, at commit 067b021. */
#include "readers/formats/yaml_tree.h"
#include "readers/programs/program.h"

static void read_layout(struct invocation *call, uint64_t world)
{
	struct program_settings *settings = &call->settings;
	struct run *run = &call->command->runs[RUN_TRAINER];
	struct value *figures = run->figures;

	if (!settings->words.count || !is_yaml_name(settings->words.at[0]) ||
	    settings_may_hide(settings, NULL) ||
	    !settings_open(settings, settings->words.at[0], "axolotl's file"))
		return;
	run->trainer = "axolotl";
	figures[FIGURE_WORLD] = value_implied(world);
	figures[FIGURE_TP] = setting_value(settings, "tensor_parallel_size");
	figures[FIGURE_CP] = setting_of_any(
		settings, NAMES("context_parallel_size", "sequence_parallel_degree"));
	figures[FIGURE_MICRO_BATCH] = setting_value(settings, "micro_batch_size");
	figures[FIGURE_GRAD_ACCUM] = setting_value(settings, "gradient_accumulation_steps");
	if (setting_switch(settings, "use_ray").number == SWITCH_YES)
		figures[FIGURE_WORLD].number = 0;
	trainer_note_features(call);
}

/* Its command runs accelerate launch, which starts a rank for each GPU unless it has a default
 * file. */
static void read_launch(struct invocation *call)
{
	struct launch *launch = &call->command->launch;
	bool is_unseen;

	/* Further arguments may choose another launcher, or size this one. */
	launch->has_unseen_options |= call->settings.words.count != 1 ||
				      call->command->job.nodes != 1 ||
				      accelerate_default_file(call->context, &is_unseen);
	read_layout(call, launch->has_unseen_options ? 0 : walk_visible_gpus(call->context));
}

static void read_module(struct invocation *call)
{
	read_layout(call, call->command->launch.world);
}

const struct program axolotl_program = {
	"axolotl",
	ROLE_LAUNCHER,
	{ NAMES("axolotl"), NAMES("train") },
	.traits = LAUNCHER_LOCAL,
	.read = read_launch,
};

const struct program axolotl_module_program = {
	"axolotl",
	ROLE_TRAINER,
	{ .modules = NAMES("axolotl.cli.train") },
	.read = read_module,
};
