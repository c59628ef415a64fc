/* SPDX-License-Identifier: Apache-2.0 */
/* What each layout rule is for. `trainrig explain` and the manual are made from this table. */
#include "subjects/layout/layout.h"

/* clang-format off */
const struct rule layout_rules[] = {
	[RULE_MODEL_HEADS] = { "model.heads", LEVEL_REFUSE,
		"Tensor parallelism gives each rank a whole number of attention heads, so tp must "
		"divide heads.",
		"Choose a tp that divides the heads, and use pp or cp for the rest." },
	[RULE_MODEL_KV_HEADS] = { "model.kv_heads", LEVEL_REFUSE,
		"tp must divide the key-value heads. Frameworks that can replicate them also take "
		"a tp that is a multiple of them.",
		"Choose a tp that divides kv_heads. Megatron replicates them from 0.16." },
	[RULE_MODEL_SEQ] = { "model.seq", LEVEL_REFUSE,
		"Context parallelism balances causal attention by giving each rank two pieces of "
		"the sequence, so 2 x cp must divide seq.",
		"Change cp, or pad the sequence length." },
	[RULE_MODEL_SEQUENCE_PARALLEL] = { "model.sequence_parallel", LEVEL_REFUSE,
		"Sequence parallelism splits each rank's seq / cp tokens among the tp ranks. An "
		"uneven split fails in the first forward pass.",
		"Pad the sequence length, change tp or cp, or switch sequence parallelism off." },
	[RULE_PIPELINE_INTERLEAVE] = { "pipeline.interleave", LEVEL_REFUSE,
		"Virtual stages interleave the stages of a pipeline, so vpp above 1 needs pp "
		"above 1.",
		"Drop --train-vpp, or raise pp." },
	[RULE_MODEL_LAYERS] = { "model.layers", LEVEL_REFUSE,
		"By default Megatron gives every stage, virtual ones included, the same number of "
		"layers, so pp x vpp must divide layers.",
		"If the job sets an uneven split (first or last stage sizes, a pipeline layout, "
		"or the embedding and loss counted as layers), add uneven_pp=yes to "
		"--train-model." },
	[RULE_MODEL_STAGES] = { "model.stages", LEVEL_WARN,
		"A pipeline with more stages than layers leaves ranks with no layer to run.",
		"Lower pp or vpp. If some stages hold only the embedding or the loss, add "
		"uneven_pp=yes to --train-model." },
	[RULE_EXPERT_COUNT] = { "expert.count", LEVEL_REFUSE,
		"Each expert-parallel rank holds the same number of experts, so ep must divide "
		"experts. nanotron cannot start with any ep above 1.",
		"Choose an ep that divides the experts." },
	[RULE_EXPERT_SEQUENCE_PARALLEL] = { "expert.sequence_parallel", LEVEL_REFUSE,
		"Megatron stops in the first forward pass of a model with experts if tp is above "
		"1 and sequence parallelism is off. Only a stated sequence_parallel=no breaks "
		"this rule.",
		"Switch sequence parallelism on, or use tp 1." },
	[RULE_LAYOUT_WORLD] = { "layout.world", LEVEL_REFUSE,
		"Each model replica takes tp x pp x cp ranks, so the world must hold a whole "
		"number of replicas. vLLM may leave GPUs unused, but needs room for one.",
		"Take one of the offered fixes. If not every GPU trains, give the ranks that do "
		"with --train-world." },
	[RULE_EXPERT_WORLD] = { "expert.world", LEVEL_REFUSE,
		"Expert layers regroup the same ranks as etp x ep x pp, which must divide the "
		"world. Megatron-LM's etp defaults to tp; elsewhere it is taken as 1.",
		"Lower ep, or give the job's real expert-tensor size with --train-etp." },
	[RULE_LAYOUT_DP] = { "layout.dp", LEVEL_REFUSE,
		"The data-parallel size is world / (tp x pp x cp). A job that expects another "
		"would stop, or train with another batch than intended.",
		"Correct --train-dp or the resources. Without --train-dp it is derived." },
	[RULE_BATCH_DIVISIBLE] = { "batch.divisible", LEVEL_REFUSE,
		"Every replica takes the same whole number of micro-batches in a step, so "
		"micro-batch x dp must divide the global batch.",
		"Take one of the offered fixes: another global batch, micro-batch or node count." },
	[RULE_BATCH_PRODUCT] = { "batch.product", LEVEL_REFUSE,
		"When all three are given, the global batch must equal micro-batch x accumulation "
		"steps x dp.",
		"Give only two of the three: the third is derived and exported." },
	[RULE_PIPELINE_MICROBATCHES] = { "pipeline.microbatches", LEVEL_REFUSE,
		"An interleaved schedule runs microbatches in groups, of pp unless "
		"microbatch_group says otherwise, and a last group can't be smaller than pp. "
		"nanotron's schedule needs at least pp - 1 microbatches. Both fail only in the "
		"first training step.",
		"Change the batch, or give the job's group size as microbatch_group in "
		"--train-model." },
	[RULE_ADVICE_TP_SPANS_NODES] = { "advice.tp_spans_nodes", LEVEL_WARN,
		"Tensor parallelism communicates in every layer, and between nodes that is "
		"usually far slower than inside one.",
		"Choose a tp that divides the GPUs of a node. Where NVLink joins several nodes, "
		"the site can ignore this rule." },
	[RULE_ADVICE_PIPELINE_IDLE] = { "advice.pipeline_idle", LEVEL_WARN,
		"With m microbatches, stages idle for (pp - 1) / (m x vpp + pp - 1) of a step "
		"while the pipeline fills and empties. This warns above one half.",
		"Raise the global batch or vpp, or lower the micro-batch, pp or the node count." },
	[RULE_LAYOUT_GPUS] = { "layout.gpus", LEVEL_REFUSE,
		"Each rank of a GPU job needs a GPU, so --train-world cannot exceed the job's "
		"GPUs.",
		"Ask for more GPUs, or lower --train-world." },
	[RULE_LAYOUT_RANGE] = { "layout.range", LEVEL_WARN,
		"Slurm may give a job any node count in its range. If that count does not fit the "
		"layout, the job fails when it starts.",
		"Ask for one of the node counts that fit." },
	[RULE_LAYOUT_UNCHECKED] = { "layout.unchecked", LEVEL_WARN,
		"Even on the node, the job's GPUs could not be counted, so the rules that need "
		"the world did not run and the figures that follow from it are not exported.",
		"Ask for GPUs by number, or give --train-world.",
		RULE_IS_GUESS },
	[RULE_SCRIPT_DISAGREES] = { "script.disagrees", LEVEL_WARN,
		"A --train-* option and the training command give different values for one "
		"figure. The trainer follows its command, so the options describe some other job.",
		"Type the number once: pass $TRAINRIG_TP and its like to the trainer." },
	{ 0 },
};
/* clang-format on */

unsigned layout_rule_bit(const struct rule *rule)
{
	for (enum layout_rule i = 0; i < LAYOUT_RULE_COUNT; i++)
		if (rule == &layout_rules[i])
			return BIT(i);
	return 0;
}
