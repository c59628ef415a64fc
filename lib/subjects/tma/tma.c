/* SPDX-License-Identifier: Apache-2.0 */
/* The rule table, the rules that only warn, and the verdict on a descriptor. */
#include "subjects/tma/repair.h"

#include <inttypes.h>

/* The most that one thread block gets on any GPU with TMA (compute capability 9.0 and 10.x). */
#define SHARED_BYTES_MAX (UINT64_C(227) * 1024)

const struct rule tma_rules[] = {
	[TMA_RULE_RANK] = { "tma.rank", LEVEL_REFUSE },
	[TMA_RULE_SHAPE] = { "tma.shape", LEVEL_REFUSE },
	[TMA_RULE_STRIDE] = { "tma.stride", LEVEL_REFUSE },
	[TMA_RULE_BASE] = { "tma.base", LEVEL_REFUSE },
	[TMA_RULE_BLOCK] = { "tma.block", LEVEL_REFUSE },
	[TMA_RULE_ESTRIDE] = { "tma.estride", LEVEL_REFUSE },
	[TMA_RULE_INTERLEAVE] = { "tma.interleave", LEVEL_REFUSE },
	[TMA_RULE_SWIZZLE] = { "tma.swizzle", LEVEL_REFUSE },
	[TMA_RULE_OOB] = { "tma.oob", LEVEL_REFUSE },
	[TMA_RULE_OVERLAP] = { "tma.overlap", LEVEL_WARN },
	[TMA_RULE_SHARED] = { "tma.shared", LEVEL_WARN },
	[TMA_RULE_INDEX] = { "tma.index", LEVEL_WARN },
	[TMA_RULE_UNUSED] = { "tma.unused", LEVEL_WARN },
	{ 0 },
};

/* Outer dimensions may come in any order, as in a permuted view. One of size 1 takes no step. */
static void check_overlap(const struct tma_descriptor *d, struct findings *out)
{
	for (size_t outer = 0; outer + 1 < d->rank; outer++) {
		uint64_t stride = tma_stride(d, outer), needed = 1;

		for (size_t i = 0; i < d->rank; i++) {
			uint64_t other = tma_stride(d, i), extent = times(other, d->shape[i]);

			if (i != outer && d->shape[i] > 1 && other <= stride && extent > needed)
				needed = extent;
		}
		if (d->shape[outer] > 1 && stride < needed)
			findings_add(out, TMA_RULE(OVERLAP),
				     "with a stride of %" PRIu64
				     ", the elements of dimension %zu overlap; unless that is "
				     "meant, give it a larger one",
				     stride, outer);
	}
}

static void check_shared_memory(const struct tma_descriptor *d, struct findings *out)
{
	uint64_t bits = d->type->bits;

	for (size_t i = 0; i < d->rank; i++) {
		bool steps = d->rules == TMA_RULES_DRIVER && (d->interleave || i + 1 < d->rank);
		uint64_t step = steps ? d->element_strides[i] : 1;

		bits *= (d->block[i] + step - 1) / step;
	}
	if (bits / 8 > SHARED_BYTES_MAX)
		findings_add(out, TMA_RULE(SHARED),
			     "a block takes %" PRIu64
			     " KiB of shared memory, and a kernel gets at most %" PRIu64
			     "; use a smaller one",
			     (bits / 8 + 1023) / 1024, SHARED_BYTES_MAX / 1024);
}

static void check_index(const struct tma_descriptor *d, struct findings *out)
{
	for (size_t i = 0; d->rules == TMA_RULES_TRITON && i < d->rank; i++)
		if (d->shape[i] > INT32_MAX)
			findings_add(out, TMA_RULE(INDEX),
				     "a dimension of %" PRIu64
				     " overflows Triton's 32-bit shapes; split the tensor",
				     d->shape[i]);
}

static void check_unused(const struct tma_descriptor *d, struct findings *out)
{
	bool steps = false;

	for (size_t i = 0; i < d->rank; i++)
		steps |= d->element_strides[i] != 1;
	if (d->rules == TMA_RULES_TRITON && (steps || d->swizzle || d->interleave))
		findings_add(out, TMA_RULE(UNUSED),
			     "Triton chooses swizzle, interleave and estride itself, so they were "
			     "not checked; leave them out, or add rules=cuda");
	else if (!d->interleave && d->element_strides[d->rank - 1] != 1)
		findings_add(
			out, TMA_RULE(UNUSED),
			"the innermost element stride is ignored without interleave; make it 1");
}

void tma_check(const struct tma_descriptor *descriptor, struct findings *out)
{
	struct tma_descriptor repaired = *descriptor;
	struct findings found = { 0 };
	struct text spec = { 0 }, ending = { 0 };

	tma_repair(&repaired, &found);
	if (found.count) {
		text_add(&ending, ", as in ");
		tma_format(&repaired, &ending);
	} else {
		check_overlap(&repaired, &found);
		check_shared_memory(&repaired, &found);
		check_index(&repaired, &found);
		check_unused(&repaired, &found);
	}
	if (found.count)
		tma_format(descriptor, &spec);
	for (size_t i = 0; i < found.count; i++)
		findings_add(out, found.items[i].rule, "%s: %s%s", text_string(&spec),
			     found.items[i].message, text_string(&ending));
	findings_free(&found);
	text_free(&spec);
	text_free(&ending);
}

void tma_evaluate(const char *list, struct findings *out)
{
	struct span rest = span_of(list), spec;
	struct tma_descriptor descriptor;

	while (span_next(&rest, ',', &spec))
		if (tma_parse(spec, &descriptor, NULL) == 0)
			tma_check(&descriptor, out);
}

static const struct option_row options[] = {
	{ OPTION_TMA, "SPEC[,SPEC]", "TMA descriptors to check, as in bf16:4096x4096:128x64",
	  tma_validate },
	{ 0 },
};

static void check(const struct context *context, struct verdict *out)
{
	tma_evaluate(option_value(context, options), &out->findings);
}

const struct subject tma_subject = { JOB_STAGES, tma_rules, options, .check = check };
