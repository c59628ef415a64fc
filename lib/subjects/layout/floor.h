/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The floor: the bytes of weights, gradients and optimizer state that some GPU must hold at one
 * moment, whatever the batch. Some rank holds at least the mean, so uneven splits need no care.
 */
#pragma once

#include "subjects/layout/layout.h"

/* Whose way of keeping master weights and states a framework has. */
enum scheme { SCHEME_PYTORCH, SCHEME_DEEPSPEED, SCHEME_MEGATRON, SCHEME_SERVING };

/* How a framework holds a model. */
struct holder {
	const char *framework;
	enum scheme scheme;
	enum shard shard; /* unless the job says otherwise */
	bool has_output;  /* its models are language models, so they have the output matrix */
};

/* Gives LAYOUT a floor: fills in its holder, and the memory figures that it leaves open. */
void floor_prepare(struct layout *layout);

/*
 * The same with what its framework's users usually run, which is no longer a bound: Megatron's
 * distributed optimizer, and under PyTorch fp32 weights, as mixed precision keeps them.
 */
void floor_prepare_usual(struct layout *layout);

/* A floor and its terms. Sizes are in bits for each parameter, since a weight may take four. */
struct floor {
	uint64_t bytes;
	uint64_t params, expert_params; /* that are counted; the second are among the first */
	unsigned whole_bits;		/* which each replica holds */
	uint64_t ways, expert_ways;	/* into which a replica splits those */
	unsigned sharded_bits;
	uint64_t shards;    /* 0 if the world is unknown: then these bits count for nothing */
	unsigned host_bits; /* which are offloaded */
	bool weights_only;
};

/* For a layout that has been prepared. It never rises with the world. */
struct floor floor_of(const struct layout *layout);

/* True if the layout has a floor, and a GPU size that is below it. */
bool floor_is_over(const struct layout *layout);

/* The highest floor that still leaves a fifth of a GPU for activations. */
static inline uint64_t floor_with_room(uint64_t gpu_memory)
{
	return gpu_memory - gpu_memory / 5;
}

/* True if it has both, and the floor is higher than that. */
bool floor_is_tight(const struct layout *layout);

/* True if the layout's framework can change to SHARD, and that shards more than it does now. */
bool floor_can_shard(const struct layout *layout, enum shard shard);

/* The groups that each hold a full set of shards. */
uint64_t floor_replicas(const struct layout *layout);

/* False under ZeRO-2 and 3, which PipelineEngine rejects (runtime/pipe/engine.py, DeepSpeed 0.20).
 */
bool floor_allows_pipeline(const struct layout *layout);
