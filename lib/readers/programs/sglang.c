/* SPDX-License-Identifier: Apache-2.0 */
/* SGLang starts tp x pp ranks for each replica. From python/sglang/srt/server_args.py, in 1.0. */
#include <inttypes.h>

#include "readers/programs/program.h"
#include "readers/script/files.h"

/* With these, the replicas are groups of the tp ranks, and the heads are split among fewer. */
#define REGROUPING                                                                                 \
	"enable_dp_attention", "dwdp_size", "attn_cp_size", "attn_dp_size", "attention_data_p*"

/* Each node needs a rank of its own, which a batch script can't give by itself. */
static void check_node_rank(const struct invocation *call, uint64_t nodes)
{
	const struct command *command = call->command;

	if (nodes > 1 && command->step.kind == STEP_SRUN && command->step.nodes == nodes &&
	    !call->settings.has_gap &&
	    (!call_mentions(call, "node_rank") || setting_value(&call->settings, "node_rank").text))
		walk_report(
			call->context, ISSUE_ARGUMENTS,
			"try srun bash -c '... --node-rank $SLURM_NODEID ...', in single quotes",
			"all %" PRIu64 " nodes of sglang get the same --node-rank", nodes);
}

static void read_launch(struct invocation *call)
{
	const struct program_settings *settings = &call->settings;
	const struct value tp =
		setting_of_any(settings, NAMES("tensor_parallel_size", "tp", "tp_size"));
	const struct value nodes = setting_value(settings, "nnodes");
	const uint64_t pp =
		setting_of_any(settings, NAMES("pipeline_parallel_size", "pp", "pp_size")).number;
	const uint64_t dp =
		setting_of_any(settings, NAMES("data_parallel_size", "dp", "dp_size")).number;
	uint64_t copies = pp ? pp : 1;
	struct launch *launch = &call->command->launch;
	struct config model;

	if (dp && !settings_mention(settings, NAMES(REGROUPING, "config")) && !settings->has_gap)
		copies = times(copies, dp);
	launch->given[LAUNCH_TOTAL] = tp;
	if (copies > 1)
		launch->given[LAUNCH_TOTAL] =
			(struct value){ times(value_is_stated(&tp) ? tp.number : 1, copies),
					.origin = { ORIGIN_IMPLIED, "tp x pp x dp" },
					.derived = true };
	/* Its other nodes may be in other jobs. */
	if ((value_is_stated(&nodes) && nodes.number != call->command->job.nodes) ||
	    streq(setting_text(settings, "device"), "cpu"))
		launch->has_unseen_options = true;
	if (launch->has_unseen_options)
		return;
	check_node_rank(call, nodes.number);
	if (tp.number &&
	    !settings_mention(settings, NAMES(REGROUPING, "json_model_override_args", "revision",
					      "config", "attention_context_p*", "*context_parallel",
					      "enable_prefill_cp")) &&
	    files_model(call->context, setting_of_any(settings, NAMES("model_path", "model")).text,
			&model))
		vllm_take_heads(&tp, &model, &call->command->runs[RUN_TRAINER]);
	else
		call->command->runs[RUN_TRAINER].obstacle = "its model or its split is not known";
}

const struct program sglang_program = {
	"sglang",
	ROLE_LAUNCHER,
	{ NAMES("sglang"), NAMES("serve"), NAMES("sglang.launch_server") },
	{ NAMES("enable_*", "disable_*", "trust_*") },
	.traits = LAUNCHER_FINAL,
	.read = read_launch,
};
