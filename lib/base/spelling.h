/* SPDX-License-Identifier: Apache-2.0 */
#ifndef TRAINRIG_BASE_SPELLING_H
#define TRAINRIG_BASE_SPELLING_H

#include "base/parse.h"

/* Edits (insert, delete, replace) between two words, ignoring case. Huge past 63 bytes. */
size_t spelling_distance(struct span typed, const char *known);

/*
 * Finds the known name nearest to what a user typed: set `typed`, offer each known name, then
 * read `best` and `distance`. `best` is NULL until a name has been offered.
 */
struct spelling {
	struct span typed;
	const char *best;
	size_t distance;
};

void spelling_offer(struct spelling *spelling, const char *known);

#endif
