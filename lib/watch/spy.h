/* SPDX-License-Identifier: Apache-2.0 */
/* Asks py-spy for the line of a rank that can't answer. It only reads the rank's memory. */
#pragma once

#include "model/progress.h"

/*
 * Fills in the place of each of RANKS that is silent or stopped, with strings in ARENA. py-spy is
 * looked for beside the rank's Python, and then on PATH, which may be NULL.
 */
void spy_find_lines(struct rank_state *ranks, size_t count, const char *path, struct arena *arena);
