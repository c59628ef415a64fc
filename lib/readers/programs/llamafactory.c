/* SPDX-License-Identifier: Apache-2.0 */
/*
 * llamafactory-cli train starts torchrun, sized by its environment, on Hugging Face's Trainer. From
 * src/llamafactory/launcher.py, at commit ff6d4d1.
 */
#include "readers/programs/program.h"

static void take_rendezvous(const struct invocation *call, struct launch *launch)
{
	const struct command_context *context = call->context;
	struct value *rank = &launch->given[LAUNCH_NODE_RANK];

	if (walk_getenv(context, "RDZV_ID"))
		launch->traits &= ~(unsigned)LAUNCHER_STATIC;
	launch->given[LAUNCH_MASTER] = launch_variable(call, "MASTER_ADDR");
	if (walk_own(context, "NODE_RANK") || call->command->step.kind != STEP_BATCH)
		*rank = launch_variable(call, "NODE_RANK");
	if (launch->given[LAUNCH_NODES].number < 2 || launch->has_unseen_options ||
	    !walk_sees_all_variables(context))
		return;
	if (!walk_may_have(context, "MASTER_PORT"))
		walk_report(
			context, ISSUE_ARGUMENTS, "export MASTER_PORT",
			"without MASTER_PORT, llamafactory-cli picks another port on each node");
	if (!walk_may_have(context, "NODE_RANK") && call->command->step.kind == STEP_SRUN)
		*rank = (struct value){ 0, "0", { ORIGIN_IMPLIED, "NODE_RANK", true } };
}

static void read_launch(struct invocation *call)
{
	const struct command_context *context = call->context;
	struct launch *launch = &call->command->launch;
	const bool starts_torchrun = streq(walk_getenv(context, "FORCE_TORCHRUN"), "1") ||
				     walk_visible_gpus(context) > 1;

	launch->given[LAUNCH_NODES] = launch_variable(call, "NNODES");
	launch->given[LAUNCH_PER_NODE] = launch_variable(call, "NPROC_PER_NODE");
	launch->has_unseen_options = !starts_torchrun || walk_getenv(context, "USE_RAY") ||
				     walk_getenv(context, "USE_KT") ||
				     walk_getenv(context, "MIN_NNODES");
	take_rendezvous(call, launch);
	if (!launch->has_unseen_options && !walk_getenv(context, "OPTIM_TORCH"))
		walk_report(context, ISSUE_REPLACES_ALLOCATOR, "set OPTIM_TORCH=0",
			    "llamafactory-cli sets PYTORCH_CUDA_ALLOC_CONF itself");
	transformers_read(call, launch_world_so_far(call));
}

const struct program llamafactory_program = {
	"llamafactory-cli",
	ROLE_LAUNCHER,
	{ NAMES("llamafactory-cli", "lmf"), NAMES("train") },
	.traits = LAUNCHER_LOCAL | LAUNCHER_STATIC,
	.read = read_launch,
};
