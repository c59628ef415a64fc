/* SPDX-License-Identifier: Apache-2.0 */
/* torchtitan's flags, from torchtitan/config/job_config.py in 0.2 and configs.py at commit b5bcd76.
 */
#include "readers/programs/program.h"
#include "readers/script/pyenv.h"

/* Releases have moved the degrees between sections. */
static const struct key keys[] = {
	{ "*.tensor_parallel_degree", FIGURE_TP, KEY_IDENTIFIES },
	{ "*.pipeline_parallel_degree", FIGURE_PP, KEY_IDENTIFIES },
	{ "*.context_parallel_degree", FIGURE_CP, KEY_IDENTIFIES },
	{ "*.expert_parallel_degree", FIGURE_EP, KEY_IDENTIFIES },
	{ "*.expert_tensor_parallel_degree", FIGURE_ETP },
	{ "*.data_parallel_shard_degree", FIGURE_DP, KEY_IDENTIFIES },
	{ "*.data_parallel_replicate_degree", FIGURE_DP_REPLICAS, KEY_IDENTIFIES },
	{ "training.global_batch_size", FIGURE_GLOBAL_BATCH },
	{ "training.local_batch_size", FIGURE_MICRO_BATCH },
	{ "training.seq_len", FIGURE_SEQ },
	{ 0 },
};

static void read_trainer(struct invocation *call)
{
	const char *mode = setting_text(&call->settings, "comm.mode");
	struct command *command = call->command;

	/* Its ranks are then simulated, and need no resources. */
	if (name_among(span_of(mode), NAMES("fake_backend", "local_tensor"))) {
		*command = (struct command){ command->place };
		return;
	}
	if (pyenv_release_of(call->context, "torchtitan") >= VERSION_OF(0, 4))
		command->runs[RUN_TRAINER] =
			(struct run){ "torchtitan", FRAMEWORK_TORCHTITAN,
				      .obstacle = "torchtitan 0.4 takes its sizes from Python, and "
						  "has no flags for them" };
	else
		trainer_read_configured(call);
}

const struct program torchtitan_program = {
	"torchtitan",
	ROLE_TRAINER,
	{ .modules = NAMES("torchtitan.train") },
	.keys = keys,
	.rules = FRAMEWORK_TORCHTITAN,
	.read = read_trainer,
};
