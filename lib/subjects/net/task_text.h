/* SPDX-License-Identifier: Apache-2.0 */
/* What the text of a task's shell code leaves certain about its variables and its commands. */
#pragma once

#include "base/env.h"
#include "model/facts.h"

/* In an expanded line: a part whose value is not known, and a word that ends a command. */
#define TEXT_UNKNOWN "\1"
#define TEXT_END "\2"

struct task_text {
	const char *code;
	char *const *env;
	const struct env_changes *exports; /* which the task is about to get */
	bool loads_variables;		   /* by module, conda, source and their like */
};

struct task_text task_text_of(const struct facts *facts, const struct env_changes *exports);

/* Moves LINE past its first word that is COMMAND, or a path to it. False if there is none. */
bool task_text_skip_past(struct span *line, const char *command);

/* True if a word of the code is one of COMMANDS, or a path to one. The list ends with NULL. */
bool task_text_runs(const struct task_text *text, const char *const *commands);

/* The value that the task's program will see. NULL if it is unset, or the code may change it. */
const char *task_text_value(const struct task_text *text, const char *name);

/* Adds LINE to OUT with its variables expanded, without quotes, and with spaces between words. */
void task_text_expand(const struct task_text *text, struct span line, struct text *out);
