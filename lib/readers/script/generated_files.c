/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/generated_files.h"

#include <stdlib.h>

#include "readers/arguments.h"

/* Files are told apart by their last component, since one file has many paths. */
static size_t find(const struct generated_files *written, const char *path)
{
	size_t i = 0;

	while (i < written->count &&
	       !span_is(base_name(path), base_name(written->files[i].path).at))
		i++;
	return i;
}

void generated_note(struct generated_files *written, const char *path, const char *content,
		    bool is_output)
{
	size_t i;
	static const char *const endings[] = { "*.json", "*.sh",   "*.yaml", "*.yml",
					       "*env",	 "*.bash", NULL };

	if (!is_output && !name_among(span_of(path), endings))
		return;
	i = find(written, path);
	written->lost |= i == COUNT_OF(written->files);
	if (written->lost)
		return;
	free(written->files[i].path);
	free(written->files[i].content);
	written->files[i].path = strdup(path);
	written->files[i].content = content ? strdup(content) : NULL;
	written->count += i == written->count;
	written->lost = !written->files[i].path;
}

bool generated_find(const struct generated_files *written, const char *path, const char **content)
{
	size_t i;

	*content = NULL;
	if (written->lost)
		return true;
	i = find(written, path);
	if (i < written->count && streq(written->files[i].path, path))
		*content = written->files[i].content;
	return i < written->count;
}

void generated_free(struct generated_files *written)
{
	for (size_t i = 0; i < written->count; i++) {
		free(written->files[i].path);
		free(written->files[i].content);
	}
}
