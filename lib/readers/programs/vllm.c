/* SPDX-License-Identifier: Apache-2.0 */
/*
 * vLLM starts tp x pp x dp ranks, and splits a model's heads among tp of them. From
 * vllm/engine/arg_utils.py and vllm/config/parallel.py, in vLLM 0.36.
 */
#include <inttypes.h>

#include "readers/programs/program.h"
#include "readers/script/files.h"

static const struct key keys[] = {
	{ "distributed_executor_backend", LAUNCH_ELSEWHERE },
	{ "tensor_p*", LOOKED_UP },
	{ "tp", LOOKED_UP },
	{ "dp", LOOKED_UP },
	{ "data_parallel*", LOOKED_UP },
	{ 0 },
};

/* clang-format off */
static const char *const opt_out_flags[] = {
	"q", "config", "hf_*", "load_format", "model_impl", "convert", "runner", "task", "*expert*",
	"ep", "data_p*", "dp*", NULL,
};
/* clang-format on */

/* A size that is absent is 1, but a job's server may well have another layout than its trainer. */
static struct value size_of(const struct invocation *call, const char *name, const char *short_name)
{
	const struct value size = setting_of_any(&call->settings, NAMES(name, short_name));

	return value_is_stated(&size) ? size : (struct value){ 1, .origin = { ORIGIN_ASSUMED } };
}

void vllm_take_heads(const struct value *tp, const struct config *model, struct run *run)
{
	run->trainer = "vllm";
	run->rules = FRAMEWORK_VLLM;
	run->figures[FIGURE_TP] = *tp;
	run->figures[FIGURE_HEADS] = model->figures[FIGURE_HEADS];
	run->figures[FIGURE_KV_HEADS] = model->figures[FIGURE_KV_HEADS];
}

static void take_model(const struct invocation *call, const char *name, struct value tp,
		       struct value pp)
{
	struct run *run = &call->command->runs[RUN_TRAINER];
	struct config model;

	if (!tp.number)
		run->obstacle = "its tensor-parallel size is not known";
	else if (settings_mention(&call->settings,
				  NAMES("hf_overrides*", "hf_config_path", "revision", "config",
					"*context_parallel*")))
		run->obstacle = "its options may change the model or how it is split";
	else if (!files_model(call->context, name, &model))
		run->obstacle = "its model's config.json is not on this machine";
	if (run->obstacle)
		return;
	vllm_take_heads(&tp, &model, run);
	if (!pp.number || trainer_opts_out_of_floor(&call->settings, opt_out_flags))
		return;
	run->figures[FIGURE_PP] = (struct value){ pp.number, .origin = { ORIGIN_ASSUMED } };
	FOR_EACH_FIGURE(figure, FIGURE(PARAMS) | FIGURE(WEIGHTS))
		run->figures[figure] = value_implied(model.figures[figure].number);
}

/* With any of these, some of the dp ranks are those of another command. */
static bool shares_replicas(const struct invocation *call)
{
	return settings_mention(&call->settings,
				NAMES("data_parallel_size_local", "data_parallel_rank",
				      "data_parallel_start_rank", "data_parallel_backend",
				      "data_parallel_external_lb", "dpl", "dpn", "dpr", "dpb"));
}

void vllm_read_server(struct invocation *call, const char *model)
{
	const struct value tp = size_of(call, "tensor_parallel_size", "tp");
	const struct value pp = size_of(call, "pipeline_parallel_size", "pp");
	const struct value dp = size_of(call, "data_parallel_size", "dp");
	const struct value nodes = setting_of_any(&call->settings, NAMES("nnodes", "n"));
	const uint64_t copies = times(pp.number ? pp.number : 1,
				      dp.number && !shares_replicas(call) ? dp.number : 1);
	struct launch *launch = &call->command->launch;
	struct value *total = &launch->given[LAUNCH_TOTAL];

	if (tp.origin.kind != ORIGIN_ASSUMED || copies > 1)
		*total = tp;
	if (copies > 1)
		*total = (struct value){ times(tp.number, copies), .derived = true,
					 .origin = { ORIGIN_IMPLIED, "tp x pp x dp" } };
	/* Its other nodes may be in other jobs. */
	if ((value_is_stated(&nodes) && nodes.number != call->command->job.nodes) ||
	    streq(setting_text(&call->settings, "device"), "cpu") ||
	    call->context->state->pool == POOL_OF_OTHERS)
		launch->has_unseen_options = true;
	if (!launch->has_unseen_options)
		take_model(call, model, tp, pp);
}

/* Without Ray or --nnodes it starts all of its ranks on one node. Older releases chose Ray then. */
static void check_backend(const struct invocation *call)
{
	const struct command *command = call->command;
	const uint64_t ranks = command->launch.given[LAUNCH_TOTAL].number;
	const uint64_t gpus = command->step.gpus_per_node;

	if (gpus && ranks > gpus && ranks <= times(gpus, command->job.nodes) &&
	    !command->launch.has_unseen_options && !call->settings.has_gap &&
	    !value_is_stated(&command->launch.given[LAUNCH_ELSEWHERE]) &&
	    !settings_mention(&call->settings,
			      NAMES("nnodes", "n", "config", "data_parallel_*", "dp*")))
		walk_report(call->context, ISSUE_ARGUMENTS,
			    "add --distributed-executor-backend ray, or start it on each node with "
			    "--nnodes",
			    "a recent vLLM stops, since it would start all %" PRIu64
			    " ranks on a node with %" PRIu64 " GPUs",
			    ranks, gpus);
}

static void read_launch(struct invocation *call)
{
	const struct words words = call->settings.words;

	vllm_read_server(call, words.count && words.at[0][0] != '-'
				       ? words.at[0]
				       : setting_text(&call->settings, "model"));
	check_backend(call);
}

const struct program vllm_program = {
	"vllm",
	ROLE_LAUNCHER,
	{ NAMES("vllm"), NAMES("serve"), NAMES("vllm.entrypoints.openai.api_server") },
	{ NAMES("no_*", "use_*", "enable_*", "disable_*", "enforce_*", "trust_*"),
	  .abbreviation_min = 8 },
	keys,
	LAUNCHER_FINAL,
	.read = read_launch,
};
