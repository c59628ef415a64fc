/* SPDX-License-Identifier: Apache-2.0 */
/* What a trainer's settings ask of its GPUs. A set of them has BIT(feature) for each. */
#pragma once

/* Queued jobs carry these sets as numbers, so add new features at the end. */
enum gpu_feature {
	GPU_FEATURE_BF16,
	GPU_FEATURE_TF32,
	GPU_FEATURE_FLASH_ATTENTION,
	GPU_FEATURE_COUNT
};
