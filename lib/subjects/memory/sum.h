/* SPDX-License-Identifier: Apache-2.0 */
/* A floor in words. */
#pragma once

#include "subjects/layout/floor.h"

/* These last for one statement: "23.9 GiB" and "8.03B". */
struct quoted sum_size(uint64_t bytes);
struct quoted sum_count(uint64_t params);

/* The size of BYTES, rounded up if it would otherwise read like LIMIT, which is less. */
struct quoted sum_size_above(uint64_t bytes, uint64_t limit);

/* Adds "7B parameters x (2 bytes on each GPU + 14 bytes sharded over 8 GPUs)". */
void sum_spell(const struct floor *floor, struct text *out);
