/* SPDX-License-Identifier: Apache-2.0 */
/* What a trainer's settings may ask of a GPU, and an old one lacks. */
#pragma once

enum gpu_feature {
	GPU_FEATURE_BF16,
	GPU_FEATURE_TF32,
	GPU_FEATURE_FLASH_ATTENTION,
	GPU_FEATURE_COUNT
};
