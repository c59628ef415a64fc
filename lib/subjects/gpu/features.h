/* SPDX-License-Identifier: Apache-2.0 */
/* Whether the job's GPUs are new enough for what its trainer's settings turn on. */
#pragma once

#include "subjects/gpu/gpu.h"

/* Goes by SITE_CC, the policy's gpu_cc, or if that is 0 by the report on the node's GPUs. */
void gpu_judge_features(const struct facts *facts, unsigned site_cc, struct findings *out);
