/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a model's floor is above the memory of the job's GPUs. Nothing here says that it fits. */
#pragma once

#include "subjects/subject.h"

extern const struct subject memory_subject;
