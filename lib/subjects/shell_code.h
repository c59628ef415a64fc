/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Questions about the text of the shell code that a task is about to run. They look at words, not
 * at what will be reached, so they serve only to decide what trainrig should leave out.
 */
#pragma once

#include "base/util.h"

/* Takes the next line off REST, which may be NULL, with those that a backslash joins to it. */
bool shell_code_next_line(const char **rest, struct span *line);

/* Where NAME stands in LINE as a whole name, at FROM or after it. NULL if it doesn't. */
const char *shell_code_find(struct span line, const char *from, const char *name);

/* True if CODE assigns NAME, also as in ${NAME:=value}. CODE may be NULL. */
bool shell_code_sets(const char *code, const char *name);
