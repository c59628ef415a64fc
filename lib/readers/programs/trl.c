/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The trl command takes Trainer's flags, and gives the rest to torchrun, or to accelerate launch if
 * torchrun does not know them. From trl/cli/commands/training.py and vllm_serve.py, in TRL 1.20.
 */
#include "readers/programs/program.h"

static const struct key keys[] = {
	{ "nnodes", LAUNCH_NODES },
	{ "num_machines", LAUNCH_NODES },
	{ "nproc_per_node", LAUNCH_PER_NODE },
	{ "num_processes", LAUNCH_TOTAL },
	{ "node_rank", LAUNCH_NODE_RANK },
	{ "machine_rank", LAUNCH_NODE_RANK },
	{ "rdzv_backend", LAUNCH_BACKEND },
	{ "master_addr", LAUNCH_MASTER },
	{ "main_process_ip", LAUNCH_MASTER },
	{ "rdzv_endpoint", LAUNCH_ENDPOINT },
	{ 0 },
};

static void read_launch(struct invocation *call)
{
	struct launch *launch = &call->command->launch;
	bool is_unseen = false;

	/* Its own file, or one of accelerate's, may hold the launcher's options too. */
	if (settings_mention(&call->settings,
			     NAMES("config", "config_file", "accelerate_config")) ||
	    (!value_is_stated(&launch->given[LAUNCH_PER_NODE]) &&
	     (accelerate_default_file(call->context, &is_unseen) || is_unseen))) {
		launch->traits = LAUNCHER_CONFIGURED;
		launch->given[LAUNCH_ELSEWHERE] = value_implied(0);
	}
	transformers_read(call, launch_world_so_far(call));
}

static void read_server(struct invocation *call)
{
	vllm_read_server(call, setting_text(&call->settings, "model"));
}

const struct program trl_program = {
	"trl",
	ROLE_LAUNCHER,
	{ NAMES("trl"), NAMES("sft", "dpo", "grpo", "kto", "rloo", "reward") },
	.keys = keys,
	.traits = LAUNCHER_STATIC | LAUNCHER_LOCAL,
	.read = read_launch,
};

const struct program trl_server_program = {
	"trl vllm-serve",	  ROLE_LAUNCHER,       { NAMES("trl"), NAMES("vllm-serve") },
	.traits = LAUNCHER_FINAL, .read = read_server,
};
