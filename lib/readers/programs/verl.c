/* SPDX-License-Identifier: Apache-2.0 */
/*
 * verl asks Ray for trainer.nnodes x trainer.n_gpus_per_node GPUs, and takes Hydra's overrides.
 * From verl/trainer/config/ppo_trainer.yaml and verl/utils/config.py, in verl 0.9.
 */
#include "readers/programs/program.h"
#include "readers/script/files.h"
#include "readers/script/pyenv.h"

#define ACTOR "actor_rollout_ref.actor."
#define GPUS "trainer.n_gpus_per_node"

static const struct key keys[] = {
	{ "trainer.nnodes", LAUNCH_NODES }, { GPUS, LAUNCH_PER_NODE },
	{ "*use_dynamic_bsz", LOOKED_UP },  { "*strategy", LOOKED_UP },
	{ "*rollout.n", LOOKED_UP },	    { 0 },
};

/* Many projects carry a copy of verl, which python -m finds before any that is installed. */
static unsigned release_in_use(const struct invocation *call)
{
	const char *own = files_text(call->context, "verl/version/version").at;
	const unsigned installed = pyenv_release_of(call->context, "verl");

	if (own)
		return pyenv_parse_release(own);
	/* 0.2 replaced this key by ppo_micro_batch_size_per_gpu. */
	if (!installed && call_mentions(call, ACTOR "ppo_micro_batch_size"))
		return VERSION_OF(0, 1);
	return installed;
}

/* The rollouts must divide among the GPUs from 0.2, and the prompts fill a mini-batch from 0.3. */
static void read_batch(const struct invocation *call, struct value *out)
{
	const struct program_settings *settings = &call->settings;
	const unsigned release = release_in_use(call);

	out[SETTING_PROMPTS] = setting_value(settings, "data.train_batch_size");
	if (!release || release >= VERSION_OF(0, 3))
		out[SETTING_MINI_BATCH] = setting_value(settings, ACTOR "ppo_mini_batch_size");
	if ((!release || release >= VERSION_OF(0, 2)) &&
	    !settings_mention(settings, NAMES(ACTOR "megatron*", ACTOR "strategy")))
		out[SETTING_ROLLOUTS] = setting_value(settings, "actor_rollout_ref.rollout.n");
}

static void read_launch(struct invocation *call)
{
	const struct value dynamic = setting_switch(&call->settings, ACTOR "use_dynamic_bsz");
	struct launch *launch = &call->command->launch;

	/* Another configuration has other defaults. */
	if (launch->has_unseen_options || call_mentions(call, "config*"))
		return;
	if (!value_is_stated(&launch->given[LAUNCH_PER_NODE]) && !call->settings.has_gap)
		launch->given[LAUNCH_PER_NODE] =
			(struct value){ 8, "8", { ORIGIN_IMPLIED, GPUS, true } };
	/* A dynamic batch lifts the batch's rules. */
	if (!value_is_stated(&dynamic) || dynamic.number == SWITCH_NO)
		read_batch(call, call->command->settings);
}

const struct program verl_program = {
	"verl",
	ROLE_LAUNCHER,
	{ .modules = NAMES("verl.trainer.main_ppo") },
	.keys = keys,
	.traits = LAUNCHER_FINAL | LAUNCHER_POOLED,
	.read = read_launch,
};

/* A module that is built on verl is sized in the same way, but may have other batch rules. */
const struct program verl_recipe_program = {
	"verl",
	ROLE_LAUNCHER,
	{ .setting = GPUS },
	.keys = keys,
	.traits = LAUNCHER_FINAL | LAUNCHER_POOLED,
};
