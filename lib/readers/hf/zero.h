/* SPDX-License-Identifier: Apache-2.0 */
/* How a DeepSpeed file holds a model. From deepspeed/runtime/zero/config.py, in DeepSpeed 0.20. */
#pragma once

#include "model/figures.h"
#include "readers/formats/document.h"

/* Sets the MEMORY_FIGURES from ROOT. What is in doubt gets the value that needs the least memory.
 */
void zero_read(struct json_object *root, struct value figures[static FIGURE_COUNT]);
