/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/layout/floor.h"

#include "subjects/layout/framework.h"

#define FP32 32U

/* The last row is for any other framework, and for none. */
static const struct holder holders[] = {
	{ "megatron", SCHEME_MEGATRON, SHARD_NONE, true },
	{ "megatron-bridge", SCHEME_MEGATRON, SHARD_NONE, true },
	{ "nemo", SCHEME_MEGATRON, SHARD_NONE, true },
	{ "deepspeed", SCHEME_DEEPSPEED, SHARD_NONE },
	{ "torchtitan", SCHEME_PYTORCH, SHARD_FSDP, true },
	{ "vllm", SCHEME_SERVING, SHARD_NONE, true },
	{ NULL, SCHEME_PYTORCH, SHARD_NONE },
};

static const unsigned weight_bits[] = {
	[WEIGHTS_BF16] = 16, [WEIGHTS_FP16] = 16, [WEIGHTS_FP32] = FP32,
	[WEIGHTS_FP8] = 8,   [WEIGHTS_INT8] = 8,  [WEIGHTS_INT4] = 4,
};

void floor_prepare(struct layout *layout)
{
	const char *framework = framework_or_none(layout->framework)->name;
	const struct holder *holder = holders;

	while (holder->framework && !streq(holder->framework, framework))
		holder++;
	layout->holder = holder;
	if (!layout->weights)
		layout->weights = WEIGHTS_BF16;
	if (!layout->optimizer)
		layout->optimizer =
			holder->scheme == SCHEME_SERVING ? OPTIMIZER_NONE : OPTIMIZER_ADAM;
	if (!layout->shard)
		layout->shard = holder->shard;
	if (!layout->offload)
		layout->offload = OFFLOAD_NONE;
}

/* The bits for each parameter that are live at the update. Master weights count as state. */
struct tensors {
	unsigned weight, gradient, state;
};

/* Gradients and states take the weight's type. */
static struct tensors pytorch_tensors(unsigned weight, uint64_t optimizer)
{
	const unsigned states[] = { [OPTIMIZER_ADAM] = 2 * weight,
				    [OPTIMIZER_ADAM8BIT] = 2 * 8,
				    [OPTIMIZER_MOMENTUM] = weight,
				    [OPTIMIZER_STATELESS] = 0 };

	return (struct tensors){ weight, weight, states[optimizer] };
}

/* Under Megatron, zero1 is its own distributed optimizer. */
static bool uses_megatron_optimizer(const struct layout *layout)
{
	return layout->holder->scheme == SCHEME_MEGATRON && layout->shard <= SHARD_ZERO1;
}

static bool uses_zero(const struct layout *layout)
{
	return layout->shard >= SHARD_ZERO1 && layout->shard <= SHARD_ZERO3 &&
	       !uses_megatron_optimizer(layout);
}

void floor_prepare_usual(struct layout *layout)
{
	const bool has_weights = layout->weights, has_shard = layout->shard;

	floor_prepare(layout);
	if (layout->optimizer == OPTIMIZER_NONE)
		return;
	if (!has_shard && layout->holder->scheme == SCHEME_MEGATRON)
		layout->shard = SHARD_ZERO1;
	if (!has_weights && !uses_zero(layout) && !uses_megatron_optimizer(layout))
		layout->weights = WEIGHTS_FP32;
}

bool floor_allows_pipeline(const struct layout *layout)
{
	return !layout->holder || !uses_zero(layout) || layout->shard == SHARD_ZERO1;
}

/*
 * ZeRO and Megatron update fp32 copies of narrower weights, and ZeRO-1 and 2 of any. Of the other
 * state, only Adam's is certain.
 */
static unsigned fp32_state(const struct layout *layout)
{
	const bool copies = layout->weights != WEIGHTS_FP32 ||
			    (uses_zero(layout) && layout->shard < SHARD_ZERO3);

	return (copies ? FP32 : 0) + (layout->optimizer == OPTIMIZER_ADAM ? 2 * FP32 : 0);
}

static struct tensors tensors_of(const struct layout *layout)
{
	const unsigned weight = weight_bits[layout->weights];
	const unsigned state = fp32_state(layout);

	/* Quantized weights are frozen, and adapters count for nothing. */
	if (layout->optimizer == OPTIMIZER_NONE || weight < 16)
		return (struct tensors){ weight };
	if (uses_zero(layout))
		return (struct tensors){ weight, weight, state };
	if (!uses_megatron_optimizer(layout))
		return pytorch_tensors(weight, layout->optimizer);
	if (layout->optimizer != OPTIMIZER_ADAM)
		return (struct tensors){ weight };
	return (struct tensors){ weight, layout->weights == WEIGHTS_FP16 ? weight : FP32, state };
}

/* Sorts the tensors into those that each replica holds, those that are sharded and the host's. */
static void place_tensors(const struct layout *layout, struct floor *out)
{
	struct tensors bits = tensors_of(layout);

	if (layout->offload != OFFLOAD_NONE) {
		out->host_bits = bits.state;
		bits = (struct tensors){ layout->offload == OFFLOAD_ALL ? 0 : bits.weight };
	}
	out->weights_only = !bits.gradient;
	if (layout->shard >= SHARD_ZERO3)
		out->sharded_bits = bits.weight + bits.gradient + bits.state;
	else if (uses_zero(layout))
		out->sharded_bits = bits.gradient + bits.state;
	else if (layout->shard == SHARD_ZERO1)
		out->sharded_bits = bits.state;
	out->whole_bits = bits.weight + bits.gradient + bits.state - out->sharded_bits;
}

static uint64_t or_one(uint64_t size)
{
	return size ? size : 1;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* The most that a framework may split the experts. 0 if that is an unknown world. */
static uint64_t expert_ways(const struct layout *layout, uint64_t ways)
{
	const uint64_t tp = or_one(layout->tp), ep = or_one(layout->ep);
	const bool takes_tp = layout->holder->scheme != SCHEME_MEGATRON ||
			      framework_or_none(layout->framework)->traits & TRAIT_ETP_IS_TP;
	const uint64_t etp = layout->etp ? layout->etp : takes_tp ? tp : 1;
	uint64_t most = times(times(etp, ep), or_one(layout->pp));

	if (layout->holder->scheme == SCHEME_SERVING && !layout->world)
		return 0;
	if (layout->holder->scheme == SCHEME_SERVING || (layout->world && most > layout->world))
		most = layout->world;
	return larger(most, ways);
}

/* Where the experts' share is unknown, it may be nearly all. */
static uint64_t expert_params(const struct layout *layout, uint64_t params)
{
	if (layout->expert_params)
		return layout->expert_params < params ? layout->expert_params : params;
	return layout->experts > 1 || layout->ep > 1 ? params : 0;
}

/* No count is above PARAMS_MAX, so the product is far below 2^64. */
static uint64_t share(uint64_t params, unsigned bits, uint64_t ways)
{
	return ways ? params * bits / 8 / ways : 0;
}

uint64_t floor_replicas(const struct layout *layout)
{
	return layout->shard > SHARD_NONE ? or_one(layout->replicas) : 1;
}

struct floor floor_of(const struct layout *layout)
{
	struct floor out = { .params = layout->params };

	/* A classifier or a reward model starts from the same file, and drops that matrix. */
	if (!layout->holder->has_output && layout->output_params < out.params)
		out.params -= layout->output_params;
	place_tensors(layout, &out);
	out.ways = times(or_one(layout->tp), or_one(layout->pp));
	out.expert_params = expert_params(layout, out.params);
	out.expert_ways = expert_ways(layout, out.ways);
	if (layout->world)
		out.shards = larger((layout->world - 1) / floor_replicas(layout) + 1, out.ways);
	out.bytes = share(out.params - out.expert_params, out.whole_bits, out.ways) +
		    share(out.expert_params, out.whole_bits, out.expert_ways) +
		    share(out.params, out.sharded_bits, out.shards);
	return out;
}

bool floor_is_over(const struct layout *layout)
{
	return layout->gpu_memory && floor_of(layout).bytes > layout->gpu_memory;
}

bool floor_is_tight(const struct layout *layout)
{
	return layout->gpu_memory && floor_of(layout).bytes > floor_with_room(layout->gpu_memory);
}

bool floor_can_shard(const struct layout *layout, enum shard shard)
{
	const enum scheme scheme = layout->holder->scheme;

	if (shard <= layout->shard || scheme == SCHEME_SERVING)
		return false;
	if (scheme == SCHEME_MEGATRON)
		return shard == SHARD_ZERO1;
	return (scheme == SCHEME_DEEPSPEED || uses_zero(layout)) == (shard != SHARD_FSDP);
}
