/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/framework.h"

#include "base/spelling.h"

#define WORLD (BIT(RULE_LAYOUT_WORLD) | BIT(RULE_LAYOUT_DP))
#define BATCH (BIT(RULE_BATCH_DIVISIBLE) | BIT(RULE_BATCH_PRODUCT))
#define HEADS (BIT(RULE_MODEL_HEADS) | BIT(RULE_MODEL_KV_HEADS))
#define SEQ (BIT(RULE_MODEL_SEQ) | BIT(RULE_MODEL_SEQUENCE_PARALLEL))
#define EXPERTS (BIT(RULE_EXPERT_COUNT) | BIT(RULE_EXPERT_WORLD))

#define INTERLEAVE BIT(RULE_PIPELINE_INTERLEAVE)
#define MICROBATCHES BIT(RULE_PIPELINE_MICROBATCHES)
#define STAGES BIT(RULE_MODEL_STAGES)
#define TORCHTITAN_TRAITS (TRAIT_OWN_MICROBATCHES | TRAIT_EP_WITHIN_REPLICA)
#define MEGATRON                                                                                   \
	(WORLD | BATCH | HEADS | SEQ | EXPERTS | INTERLEAVE | MICROBATCHES |                       \
	 BIT(RULE_MODEL_LAYERS) | BIT(RULE_EXPERT_SEQUENCE_PARALLEL))

/* A rule refuses only where the framework's source fails on it whatever its other settings. */
const struct framework frameworks[] = {
	{ "megatron", FRAMEWORK_MEGATRON, VERSION_OF(0, 15), MEGATRON, ADVICE_RULES,
	  TRAIT_ETP_IS_TP },
	{ "megatron", FRAMEWORK_MEGATRON, 0, MEGATRON, ADVICE_RULES,
	  TRAIT_ETP_IS_TP | TRAIT_KV_REPLICATED },
	{ "megatron-bridge", FRAMEWORK_MEGATRON_BRIDGE, VERSION_OF(0, 5), MEGATRON, ADVICE_RULES,
	  TRAIT_ETP_IS_TP | TRAIT_KV_REPLICATED },
	{ "megatron-bridge", FRAMEWORK_MEGATRON_BRIDGE, 0, MEGATRON, ADVICE_RULES,
	  TRAIT_KV_REPLICATED },
	{ "nemo", FRAMEWORK_NEMO, 0, MEGATRON & ~INTERLEAVE, INTERLEAVE | ADVICE_RULES,
	  TRAIT_ETP_IS_TP | TRAIT_KV_REPLICATED },
	{ "deepspeed", FRAMEWORK_DEEPSPEED, 0, WORLD | BATCH | EXPERTS,
	  HEADS | STAGES | ADVICE_RULES, TRAIT_KV_REPLICATED },
	{ "torchtitan", FRAMEWORK_TORCHTITAN, VERSION_OF(0, 2),
	  WORLD | BATCH | BIT(RULE_EXPERT_WORLD) | SEQ,
	  HEADS | BIT(RULE_EXPERT_COUNT) | STAGES | ADVICE_RULES,
	  TORCHTITAN_TRAITS | TRAIT_SEQ_ALWAYS_SPLIT },
	{ "torchtitan", FRAMEWORK_TORCHTITAN, VERSION_OF(0, 3), WORLD | BATCH | HEADS | EXPERTS,
	  SEQ | STAGES | ADVICE_RULES, TORCHTITAN_TRAITS },
	/* From 0.4, a model with separate K and V projections escapes the key-value rule. */
	{ "torchtitan", FRAMEWORK_TORCHTITAN, 0, WORLD | BATCH | BIT(RULE_MODEL_HEADS) | EXPERTS,
	  BIT(RULE_MODEL_KV_HEADS) | SEQ | STAGES | ADVICE_RULES, TORCHTITAN_TRAITS },
	{ "nanotron", FRAMEWORK_NANOTRON, 0, WORLD | BATCH | HEADS | BIT(RULE_EXPERT_COUNT),
	  SEQ | MICROBATCHES | STAGES | ADVICE_RULES, TRAIT_FILLS_PIPELINE | TRAIT_NO_EP },
	{ "vllm", FRAMEWORK_VLLM, 0, WORLD | HEADS, STAGES | BIT(RULE_ADVICE_TP_SPANS_NODES),
	  TRAIT_KV_REPLICATED | TRAIT_SPARE_GPUS | TRAIT_OWN_MICROBATCHES | TRAIT_CP_WITHIN_TP },
	{ 0 },
};

const struct framework *framework_or_none(const struct framework *framework)
{
	static const struct framework none = {
		.refuses = WORLD | BATCH,
		.warns = (MEGATRON & ~(WORLD | BATCH)) | ADVICE_RULES,
		.traits = TRAIT_KV_REPLICATED,
	};

	return framework ? framework : &none;
}

const struct framework *framework_of(enum framework_id id)
{
	const struct framework *row = frameworks;

	while (row->name && (row->id != id || row->until))
		row++;
	return framework_or_none(row->name ? row : NULL);
}

const struct framework *framework_parse(const char *value, struct error *error)
{
	struct spelling guess = { 0 };
	struct span version_text;
	bool dated = span_split(span_of(value), '@', &guess.typed, &version_text);
	unsigned version = 0;

	if (version_text.length && version_text.at[0] == 'v') /* as releases are tagged */
		version_text = (struct span){ version_text.at + 1, version_text.length - 1 };
	if (dated && parse_version(version_text, &version, NULL) < 0) {
		error_set(error, "expected a version after '@', as in megatron@0.15");
		return NULL;
	}
	for (const struct framework *row = frameworks; row->name; row++) {
		if (span_is_nocase(guess.typed, row->name) &&
		    (!row->until || (dated && version <= row->until)))
			return row;
		if (!row->until)
			spelling_offer(&guess, row->name);
	}
	spelling_reject(&guess, "framework", error);
	return NULL;
}
