/* SPDX-License-Identifier: Apache-2.0 */
/* The general tools that scripts use around a launcher or trainer. */
#pragma once

#include "readers/arguments.h"

enum command_kind {
	COMMAND_OTHER,
	COMMAND_INERT,	/* starts nothing and changes no file */
	COMMAND_MODULE, /* the same, but may choose another Python */
	COMMAND_ACTIVATE,
	COMMAND_COPIER, /* may bring code that was not there at submit */
	COMMAND_SBATCH,
	COMMAND_PYTHON_SCRIPT,
	/* Those from here on start another command. */
	COMMAND_SRUN,
	COMMAND_SHELL,
	COMMAND_ENV,
	COMMAND_PYTHON,
	/* These have it among their arguments. */
	COMMAND_PREFIX,	  /* runs it once, here, and as it is */
	COMMAND_WRAPPER,  /* perhaps with other files or another Python */
	COMMAND_SPREADER, /* anywhere, and any number of times */
};

enum command_kind command_kind(struct words words);

/* True if WORDS start with one of these tools, or with a launcher. */
bool command_is_known(struct words words);

/* A wrapper's ARGS from the first known command onwards, or none. */
struct words command_among(struct words args);

/* For shell_client: is any word of TEXT a program, an option or a flag that the tables have? */
bool command_text_matters(struct span text);
