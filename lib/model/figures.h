/* SPDX-License-Identifier: Apache-2.0 */
/* The numbers that describe a training run, and where each of them was written. */
#pragma once

#include "base/field.h"

enum figure {
	FIGURE_WORLD,
	FIGURE_TP,
	FIGURE_PP,
	FIGURE_CP,
	FIGURE_EP,
	FIGURE_ETP,
	FIGURE_VPP,
	FIGURE_DP,
	FIGURE_GLOBAL_BATCH,
	FIGURE_MICRO_BATCH,
	FIGURE_GRAD_ACCUM,
	FIGURE_LAYERS,
	FIGURE_HEADS,
	FIGURE_KV_HEADS,
	FIGURE_SEQ,
	FIGURE_EXPERTS,
	FIGURE_MICROBATCH_GROUP,
	FIGURE_FFN,
	FIGURE_DP_REPLICAS,
	FIGURE_SEQUENCE_PARALLEL,
	FIGURE_UNEVEN_PP,
	FIGURE_PARAMS,
	FIGURE_EXPERT_PARAMS, /* those of them in routed experts */
	FIGURE_OUTPUT_PARAMS, /* and in an output matrix that is not tied to the embeddings */
	FIGURE_WEIGHTS,
	FIGURE_OPTIMIZER,
	FIGURE_SHARD,
	FIGURE_REPLICAS,
	FIGURE_OFFLOAD,
	FIGURE_COUNT
};

/* Sets of figures are bit masks. The layout's are the job's to choose; the model's are given. */
typedef uint64_t figure_set;
_Static_assert(FIGURE_COUNT < 64, "every figure needs a bit of a figure_set");
#define FIGURE_BIT(figure) ((figure_set)1 << (figure))
#define FIGURE(name) FIGURE_BIT(FIGURE_##name)
#define REPLICA_FIGURES (FIGURE(TP) | FIGURE(PP) | FIGURE(CP))
#define SIZE_FIGURES (REPLICA_FIGURES | FIGURE(EP) | FIGURE(ETP) | FIGURE(VPP))
#define BATCH_FIGURES (FIGURE(GLOBAL_BATCH) | FIGURE(MICRO_BATCH) | FIGURE(GRAD_ACCUM))
#define LAYOUT_FIGURES (FIGURE(WORLD) | SIZE_FIGURES | FIGURE(DP) | BATCH_FIGURES)
#define SWITCH_FIGURES (FIGURE(SEQUENCE_PARALLEL) | FIGURE(UNEVEN_PP))
#define COUNT_FIGURES (FIGURE(PARAMS) | FIGURE(EXPERT_PARAMS) | FIGURE(OUTPUT_PARAMS))
#define MEMORY_FIGURES                                                                             \
	(FIGURE(WEIGHTS) | FIGURE(OPTIMIZER) | FIGURE(SHARD) | FIGURE(REPLICAS) | FIGURE(OFFLOAD))
#define ALL_FIGURES (FIGURE_BIT(FIGURE_COUNT) - 1)
#define MODEL_FIGURES (ALL_FIGURES & ~LAYOUT_FIGURES & ~MEMORY_FIGURES)

/* The option that gives the MEMORY_FIGURES, and the most that any of the COUNT_FIGURES can be. */
#define OPTION_MEMORY "train-memory"
#define PARAMS_MAX UINT64_C(1000000000000000)

#define FOR_EACH_FIGURE(each, set)                                                                 \
	for (enum figure each = 0; (each) < FIGURE_COUNT; (each)++)                                \
		if (FIGURE_BIT(each) & (set))

/* The values of SWITCH_FIGURES. Like any other figure, a switch is 0 if nothing states it. */
enum { SWITCH_NO = 1, SWITCH_YES = 2 };

/* The values of the figures that are words. Shards are in the order of how much they shard. */
enum weights {
	WEIGHTS_BF16 = 1,
	WEIGHTS_FP16,
	WEIGHTS_FP32,
	WEIGHTS_FP8,
	WEIGHTS_INT8,
	WEIGHTS_INT4
};
enum optimizer {
	OPTIMIZER_ADAM = 1,
	OPTIMIZER_ADAM8BIT,
	OPTIMIZER_MOMENTUM,
	OPTIMIZER_STATELESS,
	OPTIMIZER_NONE
};
enum shard { SHARD_NONE = 1, SHARD_ZERO1, SHARD_ZERO2, SHARD_ZERO3, SHARD_FSDP };
enum offload { OFFLOAD_NONE = 1, OFFLOAD_OPTIMIZER, OFFLOAD_ALL };

/* The frameworks that have layout rules of their own. subjects/layout/framework.c has the rules. */
enum framework_id {
	FRAMEWORK_OTHER,
	FRAMEWORK_MEGATRON,
	FRAMEWORK_MEGATRON_BRIDGE,
	FRAMEWORK_NEMO,
	FRAMEWORK_DEEPSPEED,
	FRAMEWORK_TORCHTITAN,
	FRAMEWORK_NANOTRON,
	FRAMEWORK_VLLM,
	FRAMEWORK_COUNT
};

struct figure_row {
	const char *name;
	const char *option;	  /* that declares it; NULL for a key in a list */
	const char *variable;	  /* in which tasks get it */
	const char *const *words; /* for its values from 1, then NULL; NULL for a number */
};

extern const struct figure_row figure_table[FIGURE_COUNT];

/* Tasks get this beside the figures. */
#define GPUS_PER_NODE_VARIABLE "TRAINRIG_GPUS_PER_NODE"

struct place {
	const char *file; /* NULL if it is nowhere in particular */
	unsigned line;	  /* 0 for the whole file */
};

enum origin_kind {
	ORIGIN_NONE,	 /* nothing states it */
	ORIGIN_OPTION,	 /* an option of the job: --train-tp=8, --nodes=2 */
	ORIGIN_ARGUMENT, /* an argument of one of its commands: --nnodes 2 */
	ORIGIN_JSON,	 /* a key in a file: "train_batch_size": 128 */
	ORIGIN_YAML,	 /* the same: num_processes: 8 */
	ORIGIN_IMPLIED,	 /* written nowhere, but certain: a default, or a product of others */
	ORIGIN_ASSUMED,	 /* unknown, so it has the value that breaks the fewest rules */
};

struct origin {
	enum origin_kind kind;
	const char *key; /* as it is spelled there */
	bool joined;	 /* to its value by '=', not by a blank */
	struct place place;
};

/* Something that a job states. Zeroes mean that it doesn't. */
struct value {
	uint64_t number;  /* 0 if it is not a known count */
	const char *text; /* as written; NULL if it is unknown or there is none */
	struct origin origin;
	bool derived; /* other figures follow from it, so a fix must leave it alone */
};

static inline bool value_is_stated(const struct value *value)
{
	return value->origin.kind != ORIGIN_NONE;
}

/* Adds TEXT as a value in ORIGIN's spelling: "--nnodes 2". */
void origin_spell(const struct origin *origin, const char *text, struct text *out);

/* The same for a number, to go into a message. It lasts for one statement. */
struct quoted origin_spell_number(const struct origin *origin, uint64_t number);
#define SPELLED(value, number) (origin_spell_number(&(value).origin, (number)).text)

/* Reads "layers=32,heads=32" into NUMBERS. Only the figures in the set ALLOWED may be named. */
int figures_parse(const char *list, figure_set allowed, uint64_t numbers[static FIGURE_COUNT],
		  struct error *error);

/* Adds those of NUMBERS that are not 0, in the same form. */
void figures_format(const uint64_t numbers[static FIGURE_COUNT], struct text *out);

/* True if a declared figure and a command's are both certain, and differ. */
bool values_disagree(const struct value *declared, const struct value *actual);
