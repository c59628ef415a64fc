/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/features.h"

#include "subjects/gpu/signs.h"

static const struct feature {
	const char *name;
	unsigned cc;
	const char *instead;
} features[GPU_FEATURE_COUNT] = {
	[GPU_FEATURE_BF16] = { "bf16", VERSION_OF(8, 0), "use fp16" },
	[GPU_FEATURE_TF32] = { "tf32", VERSION_OF(8, 0), "turn it off" },
	[GPU_FEATURE_FLASH_ATTENTION] = { "FlashAttention", VERSION_OF(8, 0), "use sdpa" },
};

/* 0 if no GPU's compute capability is known. */
static unsigned lowest_cc(const struct gpu_report *report)
{
	unsigned lowest = 0;

	for (size_t i = 0; report && i < report->count; i++)
		if (report->gpus[i].cc && (!lowest || report->gpus[i].cc < lowest))
			lowest = report->gpus[i].cc;
	return lowest;
}

/*
 * This is a finding about the job, so it names no node or GPU. Only a step's first node then says
 * it, and no step repeats what sbatch or the batch script has said.
 */
void gpu_judge_features(const struct facts *facts, unsigned site_cc, struct findings *out)
{
	const unsigned cc = site_cc ? site_cc : lowest_cc(facts->gpus.report);

	out->basis = (struct basis){ EVIDENCE_DECLARED, .caveat = "the trainer may not use it" };
	for (enum gpu_feature i = 0; cc && i < GPU_FEATURE_COUNT; i++) {
		const struct feature *feature = &features[i];

		if (!(facts->gpu_features & BIT(i)) || cc >= feature->cc)
			continue;
		findings_add(out, &gpu_rules[GPU_RULE_FEATURE],
			     "the trainer's %s needs compute capability %u.%u, but the job's GPUs "
			     "have %u.%u",
			     feature->name, VERSION_ARGS(feature->cc), VERSION_ARGS(cc));
		findings_hint(out, "ask for newer GPUs, or %s", feature->instead);
	}
}
