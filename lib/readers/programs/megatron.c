/* SPDX-License-Identifier: Apache-2.0 */
/* Megatron-LM's flags, from megatron/training/arguments.py at commit d98e8a6. */
#include <inttypes.h>

#include "readers/hf/parameters.h"
#include "readers/programs/program.h"

/* With dashes alone: programs that take these names with underscores have defaults of their own. */
static const struct key keys[] = {
	{ "tensor-model-parallel-size", FIGURE_TP, KEY_IDENTIFIES },
	{ "pipeline-model-parallel-size", FIGURE_PP, KEY_IDENTIFIES },
	{ "context-parallel-size", FIGURE_CP },
	{ "expert-model-parallel-size", FIGURE_EP, KEY_IDENTIFIES },
	{ "expert-tensor-parallel-size", FIGURE_ETP },
	{ "num-virtual-stages-per-pipeline-rank", FIGURE_VPP },
	{ "num-layers-per-virtual-pipeline-stage", MEANS_OTHER },
	{ "microbatch-group-size-per-virtual-pipeline-stage", FIGURE_MICROBATCH_GROUP },
	{ "global-batch-size", FIGURE_GLOBAL_BATCH },
	{ "micro-batch-size", FIGURE_MICRO_BATCH },
	{ "num-layers", FIGURE_LAYERS },
	{ "num-attention-heads", FIGURE_HEADS },
	{ "num-query-groups", FIGURE_KV_HEADS },
	{ "group-query-attention", MEANS_OTHER, KEY_SWITCH },
	{ "seq-length", FIGURE_SEQ },
	{ "decoder-seq-length", MEANS_OTHER },
	{ "ffn-hidden-size", FIGURE_FFN },
	{ "num-experts", FIGURE_EXPERTS },
	{ "sequence-parallel", FIGURE_SEQUENCE_PARALLEL, KEY_SWITCH },
	{ "train-iters", MEANS_TRAINS },
	{ "train-samples", MEANS_TRAINS },

	{ "account-for-embedding-in-pipeline-split", MEANS_OTHER, KEY_SWITCH },
	{ "account-for-loss-in-pipeline-split", MEANS_OTHER, KEY_SWITCH },
	{ "*pipeline-num-layers", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "pipeline-model-parallel-layout", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "hybrid-layer-pattern", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "hybrid-override-pattern", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "decrease-batch-size-if-needed", MEANS_LOOSE_BATCH, KEY_SWITCH },
	{ "step-batch-size-schedule", MEANS_LOOSE_BATCH, KEY_SWITCH },
	{ "tensor-parallel-num-weight-shards", MEANS_MORE_RANKS },
	{ "yaml-cfg", MEANS_OVERRIDDEN },
	{ "*checkpoint-args", MEANS_OVERRIDDEN },

	/* Older releases, and forks. */
	{ "standalone-embedding-stage", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "pipeline-model-parallel-split-rank", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "encoder-num-layers", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "*layer-list", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "noop-layers", FIGURE_UNEVEN_PP, KEY_SWITCH },
	{ "*parallel_size", MEANS_MORE_RANKS },
	{ "deepspeed", MEANS_OTHER, KEY_SWITCH },
	{ "deepspeed_config", MEANS_OTHER },
	{ "skip-train", MEANS_OTHER, KEY_SWITCH },
	{ "kv-channels", LOOKED_UP },
	{ "max-position-embeddings", LOOKED_UP },
	{ 0 },
};

/* clang-format off */
static const char *const opt_out_flags[] = {
	"*dtype*", "*precision_aware*", "*layer_wise*", "skip_train", "*inference*", "*deepspeed*",
	"zero_*", "yaml_cfg", "*checkpoint_args",
	/* These give it other layers than those that are counted. */
	"spec", "*hybrid*", "*mamba*", "heterogeneous*", "*latent*", "moe_layer_freq",
	"*attention_variant", "linear_attention*", NULL,
};
/* clang-format on */

/* An exact name, since abbreviations are another program's habit. */
static bool has(const struct invocation *call, const char *name)
{
	return settings_mention(&call->settings, NAMES(name));
}

/* 0 if the flag is there and its value is unknown. */
static uint64_t count_or(const struct invocation *call, const char *name, uint64_t otherwise)
{
	return has(call, name) ? setting_value(&call->settings, name).number : otherwise;
}

static bool trains(const struct invocation *call)
{
	return call_has(call, MEANS_TRAINS) && !has(call, "skip-train");
}

static void take_pipeline(const struct invocation *call, struct run *run)
{
	struct value *figures = run->figures;
	uint64_t *layers = &figures[FIGURE_LAYERS].number;
	uint64_t in_round;

	if (has(call, "num-layers-per-virtual-pipeline-stage"))
		run->chunk =
			setting_value(&call->settings, "num-layers-per-virtual-pipeline-stage");
	/* Megatron-DeepSpeed splits layers by their weight. */
	if (call_has(call, FIGURE_UNEVEN_PP) || has(call, "deepspeed"))
		figures[FIGURE_UNEVEN_PP] = value_implied(SWITCH_YES);
	if (*layers && *layers < COUNT_MAX - 1)
		run->extra_layers = (uint64_t)has(call, "account-for-embedding-in-pipeline-split") +
				    has(call, "account-for-loss-in-pipeline-split");
	*layers += run->extra_layers;
	in_round = figures[FIGURE_PP].number * run->chunk.number;
	if (in_round > run->chunk.number && !figures[FIGURE_UNEVEN_PP].number &&
	    *layers % in_round == 0 &&
	    count_or(call, "microbatch-group-size-per-virtual-pipeline-stage", 1))
		figures[FIGURE_VPP] = value_implied(*layers / in_round);
	if (value_is_stated(&run->chunk))
		figures[FIGURE_PP].derived = figures[FIGURE_VPP].derived = true;
}

static void take_model(const struct invocation *call, struct value *figures)
{
	FOR_EACH_FIGURE(size, REPLICA_FIGURES | FIGURE(EP))
		if (!call_has(call, size) && !call_has(call, MEANS_MORE_RANKS))
			figures[size] = value_implied(1);
	if (!has(call, "group-query-attention"))
		figures[FIGURE_KV_HEADS].number = 0;
	/* --seq-length is then an encoder's, which is not split. */
	if (has(call, "decoder-seq-length"))
		figures[FIGURE_SEQ].number = 0;
	/* Megatron-DeepSpeed has experts of its own kind, which need no sequence parallelism. */
	if (call_has(call, FIGURE_SEQUENCE_PARALLEL))
		figures[FIGURE_SEQUENCE_PARALLEL] = value_implied(SWITCH_YES);
	else if (figures[FIGURE_EXPERTS].number > 1 && trains(call) && !has(call, "deepspeed"))
		figures[FIGURE_SEQUENCE_PARALLEL] = value_implied(SWITCH_NO);
}

/* What validate_args() asserts, whatever the layout. */
static void check_arguments(const struct invocation *call)
{
	const uint64_t hidden = count_or(call, "hidden-size", 0);
	const uint64_t heads = count_or(call, "num-attention-heads", 0);
	const uint64_t positions = count_or(call, "max-position-embeddings", 0);
	const uint64_t seq = count_or(call, "seq-length", 0);

	if (hidden && heads && hidden % heads && !has(call, "kv-channels"))
		walk_report(call->context, ISSUE_ARGUMENTS,
			    "change one of them, or give --kv-channels",
			    "Megatron stops, since %" PRIu64 " attention heads do not divide "
			    "--hidden-size %" PRIu64,
			    heads, hidden);
	if (positions && seq > positions)
		walk_report(call->context, ISSUE_ARGUMENTS, "raise --max-position-embeddings",
			    "Megatron stops, since --seq-length %" PRIu64
			    " is more than --max-position-embeddings %" PRIu64,
			    seq, positions);
	if (has(call, "fp16") && has(call, "bf16"))
		walk_report(call->context, ISSUE_ARGUMENTS, "keep one of them",
			    "Megatron stops if it has both --fp16 and --bf16");
}

/* A size that is unknown is 0, so its part counts for nothing. */
static struct shape shape_of(const struct invocation *call, uint64_t hidden, uint64_t heads)
{
	const bool gated = has(call, "swiglu");
	const uint64_t kv_heads =
		has(call, "group_query_attention") ? count_or(call, "num_query_groups", 1) : heads;
	struct shape shape = {
		hidden,
		count_or(call, "num_layers", 0),
		count_or(call, "vocab_size", 0), /* or else it is the tokenizer's */
		parameters_of_attention(hidden, heads, kv_heads,
					count_or(call, "kv_channels", hidden / heads)),
		count_or(call, "ffn_hidden_size", gated ? 8 * hidden / 3 / 64 * 64 : 4 * hidden),
		gated ? 3 : 2,
		.has_output = has(call, "untie_embeddings_and_output_weights"),
	};

	if (has(call, "num_experts")) {
		shape.sparse_layers = shape.layers;
		shape.experts = count_or(call, "num_experts", 0);
		shape.expert_ffn = count_or(call, "moe_ffn_hidden_size", shape.ffn);
		shape.shared_ffn = count_or(call, "moe_shared_expert_intermediate_size", 0);
	}
	return shape;
}

static bool knows_split(const struct run *run)
{
	const struct value *etp = &run->figures[FIGURE_ETP];

	FOR_EACH_FIGURE(size, FIGURE(TP) | FIGURE(PP) | FIGURE(EP))
		if (!run->figures[size].number)
			return false;
	return etp->number || !value_is_stated(etp);
}

static enum weights weights_of(const struct invocation *call)
{
	/* With 16-bit gradients, bf16 takes as much as fp16. */
	if (has(call, "fp16") || has(call, "grad_reduce_in_bf16"))
		return WEIGHTS_FP16;
	return has(call, "bf16") ? WEIGHTS_BF16 : WEIGHTS_FP32;
}

static void take_floor(const struct invocation *call, struct run *run)
{
	const uint64_t hidden = count_or(call, "hidden_size", 0);
	const uint64_t heads = count_or(call, "num_attention_heads", 0);
	const bool has_adam = !has(call, "optimizer") ||
			      streq(setting_text(&call->settings, "optimizer"), "adam");
	struct value counted[FIGURE_COUNT] = { 0 }, *figures = run->figures;
	struct shape shape;

	/* Converters and text generators take the same size flags. */
	if (!name_fits(base_name(call->script), "pretrain_*") && !trains(call))
		return;
	if (!hidden || !heads || !count_or(call, "num_layers", 0) || !knows_split(run) ||
	    trainer_opts_out_of_floor(&call->settings, opt_out_flags))
		return;
	shape = shape_of(call, hidden, heads);
	parameters_of_shape(&shape, counted);
	FOR_EACH_FIGURE(figure, COUNT_FIGURES)
		figures[figure] = value_implied(counted[figure].number);
	figures[FIGURE_WEIGHTS] = value_implied(weights_of(call));
	figures[FIGURE_OPTIMIZER] = value_implied(has_adam ? OPTIMIZER_ADAM : OPTIMIZER_NONE);
	figures[FIGURE_SHARD] =
		value_implied(has(call, "use_distributed_optimizer") ? SHARD_ZERO1 : SHARD_NONE);
}

static void read_trainer(struct invocation *call)
{
	const char *path = setting_text(&call->settings, "deepspeed_config");
	struct command *command = call->command;
	struct run *run = &command->runs[RUN_TRAINER];
	struct config file;

	/* Its ranks are then simulated, and need no resources. */
	if (has(call, "fake-process-group")) {
		*command = (struct command){ command->place };
		return;
	}
	if (!trainer_take_figures(call))
		return;
	take_model(call, run->figures);
	take_pipeline(call, run);
	check_arguments(call);
	take_floor(call, run);
	trainer_note_features(call);
	if (path && has(call, "deepspeed_config") && deepspeed_read_file(call, path, false, &file))
		deepspeed_take_batch(&file, *run, &command->runs[RUN_BATCH_FILE]);
}

const struct program megatron_program = {
	"megatron",
	ROLE_TRAINER,
	{ .scripts = NAMES("pretrain_gpt.py", "pretrain_bert.py", "pretrain_mamba.py",
			   "pretrain_hybrid.py", "pretrain_t5.py") },
	.keys = keys,
	.rules = FRAMEWORK_MEGATRON,
	.read = read_trainer,
};
