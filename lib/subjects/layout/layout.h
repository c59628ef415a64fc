/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a parallel layout and a batch divide a world of ranks and a model. */
#pragma once

#include "subjects/subject.h"

extern const struct subject layout_subject;

/* The figures by name, in the order of enum figure. 0 is undeclared, and no figure but the world
 * and the counts of parameters exceeds COUNT_MAX. */
struct layout {
	union {
		struct {
			uint64_t world, tp, pp, cp, ep, etp, vpp, dp;
			uint64_t global_batch, micro_batch, grad_accum;
			uint64_t layers, heads, kv_heads, seq, experts, microbatch_group, ffn,
				dp_replicas;
			uint64_t sequence_parallel, uneven_pp;
			uint64_t params, expert_params, output_params;
			uint64_t weights, optimizer, shard, replicas, offload;
		};
		uint64_t figure[FIGURE_COUNT];
	};
	const struct framework *framework; /* NULL if none is named */
	uint64_t gpus_per_node;		   /* 0 if unknown or uneven */
	const char *world_text; /* the world in messages, "24 GPUs (3 nodes x 8)"; may be NULL */
	const struct holder *holder; /* NULL if it has no memory floor */
	uint64_t gpu_memory;	     /* which searches keep that floor within; else 0 */
};

#define IS_AT(member, figure)                                                                      \
	(offsetof(struct layout, member) == FIGURE_##figure * sizeof(uint64_t))
_Static_assert(IS_AT(dp, DP) && IS_AT(grad_accum, GRAD_ACCUM) && IS_AT(dp_replicas, DP_REPLICAS) &&
		       IS_AT(params, PARAMS) && IS_AT(offload, OFFLOAD) && IS_AT(framework, COUNT),
	       "the named members of struct layout must follow enum figure");
#undef IS_AT

/* Indexes layout_rules[]. Rules that need no world come first, and are fixed first. */
enum layout_rule {
	RULE_MODEL_HEADS,
	RULE_MODEL_KV_HEADS,
	RULE_MODEL_SEQ,
	RULE_MODEL_SEQUENCE_PARALLEL,
	RULE_PIPELINE_INTERLEAVE,
	RULE_MODEL_LAYERS,
	RULE_MODEL_STAGES,
	RULE_EXPERT_COUNT,
	RULE_EXPERT_SEQUENCE_PARALLEL,
	RULE_LAYOUT_WORLD,
	RULE_EXPERT_WORLD,
	RULE_LAYOUT_DP,
	RULE_BATCH_DIVISIBLE,
	RULE_BATCH_PRODUCT,
	RULE_PIPELINE_MICROBATCHES,
	RULE_ADVICE_TP_SPANS_NODES,
	RULE_ADVICE_PIPELINE_IDLE,
	LAYOUT_RULE_COUNT,
	/* These are about the job's size, and no layout breaks them by itself. */
	RULE_LAYOUT_GPUS = LAYOUT_RULE_COUNT,
	RULE_LAYOUT_RANGE,
	RULE_LAYOUT_UNCHECKED,
	RULE_SCRIPT_DISAGREES,
};

extern const struct rule layout_rules[];

/* Sets of rules are bit masks. */
#define ADVICE_RULES (BIT(RULE_ADVICE_TP_SPANS_NODES) | BIT(RULE_ADVICE_PIPELINE_IDLE))

/* RULE as a set, which is empty if it is another subject's rule. */
unsigned layout_rule_bit(const struct rule *rule);

/* A layout with the numbers of VALUES. */
struct layout layout_of(const struct value values[static FIGURE_COUNT]);

/*
 * LAYOUT with everything that follows from it filled in: sizes default to 1 (etp as the framework
 * has it), dp follows from the world, and any two batch figures give the third. A figure that
 * doesn't come out whole stays 0.
 */
struct layout layout_derive(const struct layout *layout);

/* tp x pp x cp of a derived layout. */
uint64_t layout_replica(const struct layout *derived);

/* The share of a step for which a derived layout's stages idle, in percent, or -1 if unknown. */
int layout_idle_percent(const struct layout *derived);

/* Which of RULES the layout breaks, whatever level its framework gives them. */
unsigned layout_broken(const struct layout *layout, unsigned rules);

/* Which of its framework's rules can't be decided until the world is known. */
unsigned layout_deferred(const struct layout *layout);

/* The figures that RULE relates. */
figure_set layout_rule_figures(enum layout_rule rule);

/* Adds a finding for each rule of its framework that the layout breaks. */
void layout_check(const struct layout *layout, struct findings *out);
