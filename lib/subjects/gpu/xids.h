/* SPDX-License-Identifier: Apache-2.0 */
/* Tells a job of the Xids that the kernel logged while it ran, and what they point to. */
#pragma once

#include "subjects/gpu/gpu.h"

/* Adds one finding for GPU, one of the job's, or with NULL one for the rest of the node. */
void gpu_judge_xids(const struct facts *facts, const struct gpu *gpu, struct findings *out);
