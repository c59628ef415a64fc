/* SPDX-License-Identifier: Apache-2.0 */
#include "plugin/cmdline.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

#define COMMAND_LINE_MAX ((size_t)4 << 20)

struct cmdline cmdline_read(void)
{
	struct cmdline line = { 0 };
	size_t most = 1;

	if (file_read("/proc/self/cmdline", COMMAND_LINE_MAX, &line.storage, NULL) < 0)
		return line;
	for (size_t at = 0; at < line.storage.length; at++)
		most += !line.storage.data[at];
	line.words = calloc(most, sizeof(*line.words));
	for (size_t at = 0; line.words && at < line.storage.length;
	     at += strlen(line.storage.data + at) + 1)
		line.words[line.count++] = line.storage.data + at;
	return line;
}

bool cmdline_has_components(const struct cmdline *line)
{
	for (int i = 1; i < line->count; i++)
		if (streq(line->words[i], ":"))
			return true;
	return false;
}

/* The clients leave getopt's index there. */
int cmdline_operands(const struct cmdline *line)
{
	return optind > 0 && optind < line->count ? optind : line->count;
}

bool cmdline_has_container(const struct cmdline *line)
{
	for (int i = 1; i < cmdline_operands(line); i++)
		if (after_prefix(line->words[i], "--container"))
			return true;
	return false;
}

void cmdline_free(struct cmdline *line)
{
	text_free(&line->storage);
	free(line->words);
}
