/* SPDX-License-Identifier: Apache-2.0 */
/* The virtual or conda environment that a job names, and its PyTorch. Only files are read. */
#pragma once

#include "readers/script/walk.h"

/* Notes that NAME, a directory or a conda environment, is activated. NULL is one that is unknown.
 */
void pyenv_activate(const struct command_context *context, const char *name);

/* Fills in the PyTorch of the environment that the present command's program is from. */
void pyenv_read(const struct command_context *context, struct command *command);

/* VERSION_OF() the release of PACKAGE in that environment, or 0. */
unsigned pyenv_release_of(const struct command_context *context, const char *package);

/* VERSION_OF() the release that TEXT starts with, as in 0.3.1.dev0; or 0. */
unsigned pyenv_parse_release(const char *text);
