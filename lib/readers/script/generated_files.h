/* SPDX-License-Identifier: Apache-2.0 */
/* The files that a script writes or may change before it uses them. */
#pragma once

#include "base/text.h"

/* Zero it to start and generated_free() it to end. */
struct generated_files {
	struct {
		char *path, *content;
	} files[256];
	size_t count;
	bool lost; /* too many to follow */
};

/* CONTENT is NULL if it isn't known. A mere argument counts only if it looks like a script or a
 * config. */
void generated_note(struct generated_files *written, const char *path, const char *content,
		    bool is_output);

/* True if the script may have changed PATH. CONTENT is then what it holds, or NULL if unknown. */
bool generated_find(const struct generated_files *written, const char *path, const char **content);

void generated_free(struct generated_files *written);
