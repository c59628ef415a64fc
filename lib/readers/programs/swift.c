/* SPDX-License-Identifier: Apache-2.0 */
/*
 * ms-swift starts torchrun if NPROC_PER_NODE or NNODES is set, and takes Trainer's flags. From
 * swift/cli/main.py, at commit 032c3a8.
 */
#include "readers/programs/program.h"

static void read_launch(struct invocation *call)
{
	struct launch *launch = &call->command->launch;
	struct value *given = launch->given;

	given[LAUNCH_NODES] = launch_variable(call, "NNODES");
	given[LAUNCH_PER_NODE] = launch_variable(call, "NPROC_PER_NODE");
	given[LAUNCH_MASTER] = launch_variable(call, "MASTER_ADDR");
	if (walk_own(call->context, "NODE_RANK") || call->command->step.kind != STEP_BATCH)
		given[LAUNCH_NODE_RANK] = launch_variable(call, "NODE_RANK");
	/* With neither variable, one process spreads the model over the GPUs. */
	launch->has_unseen_options = (!value_is_stated(&given[LAUNCH_NODES]) &&
				      !value_is_stated(&given[LAUNCH_PER_NODE])) ||
				     shell_has_forgotten(call->context->shell);
	/* Its --deepspeed is mostly the name of a built-in file, and it has its own GRPO. */
	if (transformers_read(call, launch_world_so_far(call)))
		call->command->settings[SETTING_GENERATIONS].number = 0;
}

const struct program swift_program = {
	"swift",
	ROLE_LAUNCHER,
	{ NAMES("swift"), NAMES("sft", "pt", "rlhf") },
	.traits = LAUNCHER_PLAIN | LAUNCHER_STATIC | LAUNCHER_LOCAL,
	.read = read_launch,
};
