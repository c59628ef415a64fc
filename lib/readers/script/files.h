/* SPDX-License-Identifier: Apache-2.0 */
/* The files that a job names, found as its commands would find them. */
#pragma once

#include "readers/formats/document.h"
#include "readers/script/walk.h"

/* PATH from the root, by the command's working directory. NULL if that can't be known. */
const char *files_resolve(const struct command_context *context, const char *path);

/* What PATH will hold when the command runs, holes and all. `at` is NULL if that is unknown. */
struct span files_text(const struct command_context *context, const char *path);

/* True if PATH is a file whose #! line names sh or bash. */
bool files_is_shell_script(const struct command_context *context, const char *path);

/* Fills FILE with a further script. False if it can't be read, or is for another language. */
bool files_script(const struct command_context *context, const char *path, bool by_first_line,
		  struct shell_file *file);

/* A JSON or YAML file, for json_object_put(), or NULL. WHAT, unless NULL, has a missing or broken
 * one noted. */
struct json_object *files_document(const struct command_context *context, const char *path,
				   bool is_yaml, const char *what);

/* The figures of a model that is a directory, or an id in the hub's cache. */
bool files_model(const struct command_context *context, const char *name, struct config *out);

/* PATH for a message, in the reading's arena, with a * for each hole. */
const char *files_show(const struct command_context *context, const char *path);

/* True unless TEXT starts with a #! line for something other than sh or bash. */
bool is_shell_script(struct span text);
