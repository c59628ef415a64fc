/* SPDX-License-Identifier: Apache-2.0 */
/* Slurm's lists of nodes, such as gpu[01-04,07],login. */
#pragma once

#include "base/parse.h"
#include "base/text.h"

/* Adds at most MOST of the names in LIST to OUT, a line each. Returns how many, or 0 if it is bad.
 */
uint64_t hostlist_expand(struct span list, uint64_t most, struct text *out);

/* Adds the list that has NAMES, which are a line each, in their order. */
void hostlist_compress(struct span names, struct text *out);
