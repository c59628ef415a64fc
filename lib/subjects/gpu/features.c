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

/* NULL if no GPU's compute capability is known. */
static const struct gpu *oldest_of(const struct gpu_report *report)
{
	const struct gpu *oldest = NULL;

	for (size_t i = 0; report && i < report->count; i++)
		if (report->gpus[i].cc && (!oldest || report->gpus[i].cc < oldest->cc))
			oldest = &report->gpus[i];
	return oldest;
}

/* The site's figure gives the same words on the node as at submit, so that they are shown once. */
void gpu_judge_features(const struct facts *facts, unsigned site_cc, struct findings *out)
{
	const struct gpu *gpu = site_cc ? NULL : oldest_of(facts->gpus.report);
	const unsigned cc = gpu ? gpu->cc : site_cc;

	out->basis = (struct basis){ gpu ? EVIDENCE_NODE : EVIDENCE_DECLARED,
				     .caveat = "the trainer may not use it" };
	for (enum gpu_feature i = 0; cc && i < GPU_FEATURE_COUNT; i++) {
		const struct feature *feature = &features[i];

		if (!(facts->gpu_features & BIT(i)) || cc >= feature->cc)
			continue;
		if (gpu)
			gpu_finding_add(
				out, GPU_RULE_FEATURE, facts->allocation.node, gpu,
				"has compute capability %u.%u, but the trainer's %s needs %u.%u",
				VERSION_ARGS(cc), feature->name, VERSION_ARGS(feature->cc));
		else
			findings_add(out, &gpu_rules[GPU_RULE_FEATURE],
				     "the trainer's %s needs compute capability %u.%u, but the "
				     "site's GPUs for this job have %u.%u",
				     feature->name, VERSION_ARGS(feature->cc), VERSION_ARGS(cc));
		findings_hint(out, "ask for newer GPUs, or %s", feature->instead);
	}
}
