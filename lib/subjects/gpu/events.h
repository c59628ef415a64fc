/* SPDX-License-Identifier: Apache-2.0 */
/* Judges what happened to a job's GPUs and RDMA ports while it ran. */
#pragma once

#include "subjects/gpu/gpu.h"

/* Compares the exit facts's report with the present one, which may be NULL, and reads its Xids. */
void gpu_judge_events(const struct facts *facts, struct findings *out);
