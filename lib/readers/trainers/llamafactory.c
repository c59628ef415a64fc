/* SPDX-License-Identifier: Apache-2.0 */
/* llamafactory-cli train starts torchrun, sized by its environment, on Hugging Face's Trainer. */
#include "readers/trainers/trainers.h"

static struct value variable(const struct trail *trail, const char *name)
{
	const char *value = follow_getenv(trail, name);

	return argument_value(&(struct argument){ span_of(value ? name : NULL), value, true },
			      &trail->follower->out->arena);
}

void llamafactory_complete(const struct trail *trail, struct words args, struct command *command)
{
	struct launch *launch = &command->launch;
	const char *forced = follow_getenv(trail, "FORCE_TORCHRUN");

	(void)args;
	launch->traits = LAUNCHER_LOCAL | (follow_getenv(trail, "RDZV_ID") ? 0 : LAUNCHER_STATIC);
	launch->given[LAUNCH_NODES] = variable(trail, "NNODES");
	launch->given[LAUNCH_PER_NODE] = variable(trail, "NPROC_PER_NODE");
	launch->given[LAUNCH_MASTER] = variable(trail, "MASTER_ADDR");
	if (follow_own(trail, "NODE_RANK") || command->step.kind != STEP_BATCH)
		launch->given[LAUNCH_NODE_RANK] = variable(trail, "NODE_RANK");
	launch->open = follow_getenv(trail, "USE_RAY") || follow_getenv(trail, "USE_KT") ||
		       follow_getenv(trail, "MIN_NNODES") ||
		       (!streq(forced, "1") && follow_visible_gpus(trail) < 2);
	/* src/llamafactory/launcher.py sets it for the ranks that it starts with torchrun. */
	if (!launch->open && !follow_getenv(trail, "OPTIM_TORCH"))
		follow_slip(trail, SIGHTING_REPLACES_ALLOCATOR, "set OPTIM_TORCH=0",
			    "llamafactory-cli sets PYTORCH_CUDA_ALLOC_CONF itself");
}
