/* SPDX-License-Identifier: Apache-2.0 */
/* What the walk through a script asks of the programs that trainrig knows. */
#pragma once

#include "readers/script/walk.h"

struct program;

/* The launcher or wrapper that WORDS start, which are left at its arguments. NULL if there is none.
 */
const struct program *programs_find(struct words *words);

/* The launcher that `python -m MODULE ARGS` is, or NULL. */
const struct program *programs_find_module(const struct command_context *context,
					   const char *module, struct words args);

bool programs_is_wrapper(const struct program *program);

/* The command that WRAPPER starts, among its ARGS. It may have no words. */
struct words programs_unwrap(const struct program *wrapper, const struct command_context *context,
			     struct words args);

/* The Python that a command starts. */
struct python_program {
	struct words words; /* its file or module, then its arguments; none if that is unknown */
	bool is_module;
	bool is_on_path; /* it may be found on PATH */
};

/*
 * Reads LAUNCHER's ARGS into COMMAND, and returns what it starts. With no COMMAND, it only finds
 * that, and opens no file.
 */
struct python_program programs_read_launcher(const struct program *launcher,
					     const struct command_context *context,
					     struct words args, struct command *command);

void programs_read_trainer(const struct command_context *context, struct words python,
			   struct command *command);

/* True if WORD names one of the programs, or one of their keys. */
bool programs_know(const char *word);
