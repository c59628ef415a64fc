/* SPDX-License-Identifier: Apache-2.0 */
/* The layout rules themselves. Each returns true if it is broken, and says how if asked. */
#include <inttypes.h>

#include "subjects/layout/framework.h"

#define N "%" PRIu64

struct trial {
	const struct layout *given;
	struct layout is; /* derived */
	struct text *why; /* NULL in searches, which need no words */
	const char **hint;
};

PRINTF_LIKE(2, 3) static bool broken(const struct trial *t, const char *format, ...)
{
	va_list args;

	if (t->why) {
		va_start(args, format);
		text_vprintf(t->why, format, args);
		va_end(args);
	}
	return true;
}

/* Says how to declare a job that is in fact sound. Returns true, like broken(). */
static bool hint(const struct trial *t, const char *words)
{
	if (t->hint)
		*t->hint = words;
	return true;
}

static bool has_trait(const struct trial *t, enum trait trait)
{
	return t->is.framework->traits & trait;
}

static void say_world(const struct trial *t)
{
	if (t->given->world_text)
		broken(t, "%s", t->given->world_text);
	else
		broken(t, N " GPU%s", t->is.world, plural(t->is.world));
}

/* "16 (tp 8 x pp 2)", leaving out the sizes that are 1. */
static void say_product(const struct trial *t, enum figure a, enum figure b, enum figure c)
{
	const enum figure factors[] = { a, b, c };
	uint64_t product = times(times(t->is.figure[a], t->is.figure[b]), t->is.figure[c]);
	const char *separator = " (";

	if (product == UINT64_MAX)
		broken(t, "over 2^64");
	else
		broken(t, N, product);
	for (size_t i = 0; t->why && i < COUNT_OF(factors); i++) {
		if (t->is.figure[factors[i]] > 1) {
			broken(t, "%s%s " N, separator, figure_table[factors[i]].name,
			       t->is.figure[factors[i]]);
			separator = " x ";
		}
	}
	if (product > 1)
		broken(t, ")");
}

static bool check_heads(const struct trial *t)
{
	return t->is.heads % t->is.tp &&
	       broken(t, N " attention heads do not divide among tp " N, t->is.heads, t->is.tp);
}

static bool check_kv_heads(const struct trial *t)
{
	uint64_t kv = t->is.kv_heads, tp = t->is.tp;

	if (kv % tp == 0)
		return false;

	if (!has_trait(t, TRAIT_KV_REPLICATED))
		return broken(t, "tp " N " does not divide the " N " key-value head%s", tp, kv,
			      plural(kv));
	return tp % kv &&
	       broken(t, N " key-value heads are neither a multiple nor a divisor of tp " N, kv,
		      tp);
}

static bool check_seq(const struct trial *t)
{
	const uint64_t pieces = times(2 * t->is.tp, t->is.cp);

	if (has_trait(t, TRAIT_SEQ_ALWAYS_SPLIT) && t->is.seq % pieces)
		return broken(t, "sequence length " N " is not a multiple of 2 x tp " N " x cp " N,
			      t->is.seq, t->is.tp, t->is.cp);
	return t->is.cp > 1 && t->is.seq % (2 * t->is.cp) &&
	       broken(t, "sequence length " N " is not a multiple of " N " (2 x cp " N ")",
		      t->is.seq, 2 * t->is.cp, t->is.cp);
}

static bool check_sequence_parallel(const struct trial *t)
{
	/* Where cp doesn't divide seq, the rule above has said so. */
	return t->is.sequence_parallel == SWITCH_YES && t->is.seq % t->is.cp == 0 &&
	       t->is.seq / t->is.cp % t->is.tp &&
	       broken(t, "sequence parallelism cannot split " N " tokens per rank among tp " N,
		      t->is.seq / t->is.cp, t->is.tp);
}

static bool check_interleave(const struct trial *t)
{
	return t->is.vpp > 1 && t->is.pp == 1 &&
	       broken(t, "vpp " N " interleaves a pipeline, but pp is 1", t->is.vpp);
}

static bool say_stages(const struct trial *t, const char *relation)
{
	broken(t, N " layer%s %s " N " stages (pp " N, t->is.layers, plural(t->is.layers), relation,
	       t->is.pp * t->is.vpp, t->is.pp);
	if (t->is.vpp > 1)
		broken(t, " x vpp " N, t->is.vpp);
	broken(t, ")");
	return hint(t, "if the job splits them unevenly, add uneven_pp=yes to --train-model");
}

static bool check_layers(const struct trial *t)
{
	return t->is.uneven_pp != SWITCH_YES && t->is.pp > 1 &&
	       t->is.layers % (t->is.pp * t->is.vpp) &&
	       say_stages(t, "cannot be split evenly into");
}

static bool check_stages(const struct trial *t)
{
	return t->is.uneven_pp != SWITCH_YES && t->is.pp > 1 && t->is.layers &&
	       t->is.layers < t->is.pp * t->is.vpp && say_stages(t, "cannot fill");
}

static bool check_expert_count(const struct trial *t)
{
	if (has_trait(t, TRAIT_NO_EP) && t->is.ep > 1)
		return broken(t, "%s cannot start with ep " N ", or any other above 1",
			      t->is.framework->name, t->is.ep);
	return t->is.experts % t->is.ep && broken(t, "ep " N " does not divide the " N " expert%s",
						  t->is.ep, t->is.experts, plural(t->is.experts));
}

static bool check_expert_sequence_parallel(const struct trial *t)
{
	return t->is.sequence_parallel == SWITCH_NO && t->is.tp > 1 &&
	       (t->is.experts || t->is.ep > 1) &&
	       broken(t, "a model with experts needs sequence parallelism at tp " N, t->is.tp);
}

static bool check_world(const struct trial *t)
{
	uint64_t world = t->is.world, replica = layout_replica(&t->is);
	bool spare = has_trait(t, TRAIT_SPARE_GPUS);

	if (!world || (spare ? world >= replica : world % replica == 0))
		return false;
	say_world(t);
	if (spare)
		broken(t, " cannot hold a replica of ");
	else
		broken(t, " %s not divide into replicas of ", world == 1 ? "does" : "do");
	say_product(t, FIGURE_TP, FIGURE_PP, FIGURE_CP);
	return true;
}

static bool regroups_for_experts(const struct layout *given)
{
	return given->ep > 1 || given->etp > 1;
}

static bool check_expert_world(const struct trial *t)
{
	const uint64_t replicas =
		has_trait(t, TRAIT_EP_WITHIN_REPLICA) && t->is.dp_replicas ? t->is.dp_replicas : 1;

	if (!regroups_for_experts(t->given) ||
	    t->is.world % times(times(t->is.etp, t->is.ep), times(t->is.pp, replicas)) == 0)
		return false;
	say_world(t);
	if (replicas > 1)
		broken(t, ", as " N " replicas,", replicas);
	broken(t, " cannot be divided into expert groups of ");
	say_product(t, FIGURE_ETP, FIGURE_EP, FIGURE_PP);
	if (!t->given->etp && t->is.etp > 1)
		hint(t, "etp is tp unless --train-etp says otherwise");
	return true;
}

static bool check_dp(const struct trial *t)
{
	uint64_t replica = layout_replica(&t->is), stated = t->given->dp;
	uint64_t room = t->is.world / replica;

	if (!stated || !room || !t->is.dp ||
	    (has_trait(t, TRAIT_SPARE_GPUS) ? room >= stated : room == stated))
		return false;
	broken(t, "the job expects dp " N ", but on ", stated);
	say_world(t);
	broken(t, " replicas of ");
	say_product(t, FIGURE_TP, FIGURE_PP, FIGURE_CP);
	return broken(t, " give dp " N, room);
}

static bool gives_whole_batch(const struct trial *t)
{
	return t->given->global_batch && t->given->micro_batch && t->given->grad_accum && t->is.dp;
}

/* The product of the batch factors that are known, in words: "micro-batch 2 x dp 3". */
static uint64_t batch_factors(const struct trial *t, bool say)
{
	const struct {
		const char *name;
		uint64_t value;
	} factors[] = { { "micro-batch", t->given->micro_batch },
			{ "accumulation", t->given->grad_accum },
			{ "dp", t->is.dp } };
	const char *separator = "";
	uint64_t product = 1;

	for (size_t i = 0; i < COUNT_OF(factors); i++) {
		if (!factors[i].value)
			continue;
		product = times(product, factors[i].value);
		if (say)
			broken(t, "%s%s " N, separator, factors[i].name, factors[i].value);
		separator = " x ";
	}
	return product;
}

static bool say_batch(const struct trial *t, const char *relation, uint64_t product)
{
	broken(t, "global batch " N " is not %s", t->given->global_batch, relation);
	if (product != UINT64_MAX)
		broken(t, N " ", product);
	broken(t, "(");
	batch_factors(t, t->why);
	return broken(t, ")");
}

static bool check_batch_divisible(const struct trial *t)
{
	uint64_t product = batch_factors(t, false);

	return !gives_whole_batch(t) && t->given->global_batch % product &&
	       say_batch(t, "a multiple of ", product);
}

static bool check_batch_product(const struct trial *t)
{
	uint64_t product = batch_factors(t, false);

	return gives_whole_batch(t) && t->given->global_batch != product &&
	       say_batch(t, "", product);
}

static bool check_microbatches(const struct trial *t)
{
	uint64_t count = t->is.grad_accum, pp = t->is.pp, group = t->is.microbatch_group;

	if (!count || pp == 1)
		return false;
	if (has_trait(t, TRAIT_FILLS_PIPELINE))
		return count < pp - 1 &&
		       broken(t, "pp " N " needs at least " N " microbatches per step, not " N, pp,
			      pp - 1, count);
	if (t->is.vpp == 1)
		return false;
	if (!group && count % pp == 0)
		return false;
	if (!group) {
		broken(t,
		       "an interleaved pipeline needs a multiple of pp " N
		       " microbatches per step, not " N,
		       pp, count);
		return hint(t, "if the job sets its own group size, add microbatch_group to "
			       "--train-model");
	}
	if (group < pp || group > count)
		return broken(t,
			      "microbatch_group " N " must be at least pp " N " and at most the " N
			      " microbatches per step",
			      group, pp, count);
	return count % group && count % group < pp &&
	       broken(t, N " microbatches in groups of " N " leave " N ", fewer than pp " N, count,
		      group, count % group, pp);
}

static bool check_tp_spans_nodes(const struct trial *t)
{
	uint64_t per_node = t->is.gpus_per_node;

	return per_node && t->is.world > per_node && t->is.world >= t->is.tp &&
	       per_node % t->is.tp &&
	       broken(t,
		      "tp " N " spans nodes of " N " GPU%s, which is slow unless NVLink joins them",
		      t->is.tp, per_node, plural(per_node));
}

static bool check_pipeline_idle(const struct trial *t)
{
	return layout_idle_percent(&t->is) > 0 && t->is.pp - 1 > t->is.grad_accum * t->is.vpp &&
	       broken(t,
		      "the pipeline idles for %d%% of each step: pp " N " with " N " microbatch%s",
		      layout_idle_percent(&t->is), t->is.pp, t->is.grad_accum,
		      t->is.grad_accum == 1 ? "" : "es");
}

#define F FIGURE
#define REPLICAS (F(WORLD) | F(TP) | F(PP) | F(CP))
#define BATCH (REPLICAS | F(DP) | F(GLOBAL_BATCH) | F(MICRO_BATCH) | F(GRAD_ACCUM))

static const struct {
	bool (*is_broken)(const struct trial *t);
	figure_set figures;
} checks[LAYOUT_RULE_COUNT] = {
	[RULE_MODEL_HEADS] = { check_heads, F(HEADS) | F(TP) },
	[RULE_MODEL_KV_HEADS] = { check_kv_heads, F(KV_HEADS) | F(TP) },
	[RULE_MODEL_SEQ] = { check_seq, F(SEQ) | F(CP) | F(TP) },
	[RULE_MODEL_SEQUENCE_PARALLEL] = { check_sequence_parallel, F(SEQ) | F(CP) | F(TP) },
	[RULE_PIPELINE_INTERLEAVE] = { check_interleave, F(VPP) },
	[RULE_MODEL_LAYERS] = { check_layers, F(LAYERS) | F(PP) | F(VPP) },
	[RULE_MODEL_STAGES] = { check_stages, F(LAYERS) | F(PP) | F(VPP) },
	[RULE_EXPERT_COUNT] = { check_expert_count, F(EXPERTS) | F(EP) },
	[RULE_EXPERT_SEQUENCE_PARALLEL] = { check_expert_sequence_parallel, F(TP) },
	[RULE_LAYOUT_WORLD] = { check_world, REPLICAS },
	[RULE_EXPERT_WORLD] = { check_expert_world, F(WORLD) | F(TP) | F(PP) | F(EP) | F(ETP) },
	[RULE_LAYOUT_DP] = { check_dp, REPLICAS | F(DP) },
	[RULE_BATCH_DIVISIBLE] = { check_batch_divisible, BATCH },
	[RULE_BATCH_PRODUCT] = { check_batch_product, BATCH },
	[RULE_PIPELINE_MICROBATCHES] = { check_microbatches, BATCH | F(VPP) | F(MICROBATCH_GROUP) },
	[RULE_ADVICE_TP_SPANS_NODES] = { check_tp_spans_nodes, F(TP) },
	[RULE_ADVICE_PIPELINE_IDLE] = { check_pipeline_idle, BATCH | F(VPP) },
};

figure_set layout_rule_figures(enum layout_rule rule)
{
	return checks[rule].figures;
}

unsigned layout_broken(const struct layout *layout, unsigned rules)
{
	const struct trial trial = { layout, layout_derive(layout), NULL };
	unsigned found = 0;

	for (enum layout_rule rule = 0; rule < LAYOUT_RULE_COUNT; rule++)
		if (rules & BIT(rule) && checks[rule].is_broken(&trial))
			found |= BIT(rule);
	return found;
}

unsigned layout_deferred(const struct layout *layout)
{
	struct layout is = layout_derive(layout);
	unsigned waiting = 0;

	if (layout->world)
		return 0;
	if (layout_replica(&is) > 1)
		waiting |= BIT(RULE_LAYOUT_WORLD);
	if (regroups_for_experts(layout))
		waiting |= BIT(RULE_EXPERT_WORLD);
	if (layout->dp)
		waiting |= BIT(RULE_LAYOUT_DP);
	else if (layout->global_batch)
		waiting |= BIT(layout->micro_batch && layout->grad_accum ? RULE_BATCH_PRODUCT
									 : RULE_BATCH_DIVISIBLE);
	if (is.pp > 1 && (is.vpp > 1 || is.framework->traits & TRAIT_FILLS_PIPELINE) &&
	    !is.grad_accum && is.global_batch && is.micro_batch)
		waiting |= BIT(RULE_PIPELINE_MICROBATCHES);
	return waiting & (is.framework->refuses | is.framework->warns);
}

void layout_check(const struct layout *layout, struct findings *out)
{
	struct text why = { 0 };
	const char *advice;
	const struct trial trial = { layout, layout_derive(layout), &why, &advice };
	const struct framework *framework = trial.is.framework;

	for (enum layout_rule rule = 0; rule < LAYOUT_RULE_COUNT; rule++) {
		advice = NULL;
		if (!((framework->refuses | framework->warns) & BIT(rule)) ||
		    !checks[rule].is_broken(&trial))
			continue;
		findings_add_at(out, &layout_rules[rule],
				framework->refuses & BIT(rule) ? LEVEL_REFUSE : LEVEL_WARN, "%s",
				text_string(&why));
		if (advice)
			findings_hint(out, "%s", advice);
		text_free(&why);
	}
}
