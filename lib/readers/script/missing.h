/* SPDX-License-Identifier: Apache-2.0 */
/* The files that a command needs, and that will not be there. WHAT says what PATH is to it. */
#pragma once

#include "readers/programs/programs.h"

/* For a config or a directory, which any earlier program may make. */
void missing_check_file(const struct command_context *context, const char *path, const char *what);

/* For a program, a script or an image, which few programs make. */
void missing_check_code(const struct command_context *context, const char *path, const char *what);

/* Checks a Python program's own file, and the config files that it is given. */
void missing_check_python(const struct command_context *context,
			  const struct python_program *python);

void missing_check_executable(const struct command_context *context, const char *path);
