/* SPDX-License-Identifier: Apache-2.0 */
/* What each layout rule is for. `trainrig explain` and the manual are made from this table. */
#include "subjects/layout/layout.h"

const struct rule layout_rules[] = {
	[RULE_MODEL_HEADS] = { "model.heads", LEVEL_REFUSE },
	[RULE_MODEL_KV_HEADS] = { "model.kv_heads", LEVEL_REFUSE },
	[RULE_MODEL_SEQ] = { "model.seq", LEVEL_REFUSE },
	[RULE_MODEL_SEQUENCE_PARALLEL] = { "model.sequence_parallel", LEVEL_REFUSE },
	[RULE_PIPELINE_INTERLEAVE] = { "pipeline.interleave", LEVEL_REFUSE },
	[RULE_MODEL_LAYERS] = { "model.layers", LEVEL_REFUSE },
	[RULE_MODEL_STAGES] = { "model.stages", LEVEL_WARN },
	[RULE_EXPERT_COUNT] = { "expert.count", LEVEL_REFUSE },
	[RULE_EXPERT_SEQUENCE_PARALLEL] = { "expert.sequence_parallel", LEVEL_REFUSE },
	[RULE_LAYOUT_WORLD] = { "layout.world", LEVEL_REFUSE },
	[RULE_EXPERT_WORLD] = { "expert.world", LEVEL_REFUSE },
	[RULE_LAYOUT_DP] = { "layout.dp", LEVEL_REFUSE },
	[RULE_BATCH_DIVISIBLE] = { "batch.divisible", LEVEL_REFUSE },
	[RULE_BATCH_PRODUCT] = { "batch.product", LEVEL_REFUSE },
	[RULE_PIPELINE_MICROBATCHES] = { "pipeline.microbatches", LEVEL_REFUSE },
	[RULE_ADVICE_TP_SPANS_NODES] = { "advice.tp_spans_nodes", LEVEL_WARN },
	[RULE_ADVICE_PIPELINE_IDLE] = { "advice.pipeline_idle", LEVEL_WARN },
	[RULE_LAYOUT_GPUS] = { "layout.gpus", LEVEL_REFUSE },
	[RULE_LAYOUT_RANGE] = { "layout.range", LEVEL_WARN },
	[RULE_LAYOUT_UNCHECKED] = { "layout.unchecked", LEVEL_WARN, RULE_IS_GUESS },
	[RULE_SCRIPT_DISAGREES] = { "script.disagrees", LEVEL_WARN },
	{ 0 },
};

unsigned layout_rule_bit(const struct rule *rule)
{
	for (enum layout_rule i = 0; i < LAYOUT_RULE_COUNT; i++)
		if (rule == &layout_rules[i])
			return BIT(i);
	return 0;
}
