/* SPDX-License-Identifier: Apache-2.0 */
/* Copies the Python hook into a container that hides the installed one. */
#pragma once

#include "model/facts.h"

/*
 * Copies it under the first of DIRS, which end with NULL, where no other user could replace it.
 * Call it as the user. Any number of tasks may call it at once. Strings go to ARENA.
 */
void hook_copy(const char *const *dirs, struct hook_facts *out, struct arena *arena);
