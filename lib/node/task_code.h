/* SPDX-License-Identifier: Apache-2.0 */
/* Collects the shell code that a task is about to run. Call it in the task, as the user. */
#pragma once

#include "base/text.h"

/*
 * Adds the command line ARGV as one line, then each shell script that it starts or sources, as far
 * as their paths follow from ENV and the working directory.
 */
void task_code_read(char *const *argv, char *const *env, struct text *out);
