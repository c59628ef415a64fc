/* SPDX-License-Identifier: Apache-2.0 */
/* tune run takes torchrun's options. From torchtune/_cli/run.py, at commit bd2a0fc. */
#include "readers/programs/program.h"

/* Unless it is given an endpoint it adds --standalone, which sets the node's rank aside. */
static void read_launch(struct invocation *call)
{
	struct launch *launch = &call->command->launch;
	const struct value *nodes = &launch->given[LAUNCH_NODES];

	if (value_is_stated(&launch->given[LAUNCH_ENDPOINT]) || launch->has_unseen_options)
		return;
	if (nodes->number > 1)
		walk_report(
			call->context, ISSUE_ARGUMENTS,
			"give it --rdzv_backend=c10d and --rdzv_endpoint",
			"tune run has no --rdzv_endpoint, so each node waits alone for the others");
	else if (!value_is_stated(nodes) || nodes->number == 1)
		launch->given[LAUNCH_NODE_RANK] = (struct value){ 0 };
}

const struct program torchtune_program = {
	"tune run",
	ROLE_LAUNCHER,
	{ NAMES("tune"), NAMES("run") },
	{ torchrun_switches, torchrun_valued, .abbreviation_min = 1 },
	torchrun_keys,
	LAUNCHER_PLAIN | LAUNCHER_STATIC | LAUNCHER_LOCAL,
	"PET_",
	.read = read_launch,
};
