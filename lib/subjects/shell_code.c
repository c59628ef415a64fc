/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/shell_code.h"

#include <ctype.h>

bool shell_code_next_line(const char **rest, struct span *line)
{
	while (*rest && **rest) {
		const char *start = *rest + strspn(*rest, " \t"), *end = strchrnul(start, '\n');

		while (*start != '#' && *end && end > start && end[-1] == '\\')
			end = strchrnul(end + 1, '\n');
		*rest = *end ? end + 1 : end;
		*line = (struct span){ start, (size_t)(end - start) };
		if (*start != '#')
			return true;
	}
	return false;
}

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

const char *shell_code_find(struct span line, const char *from, const char *name)
{
	const char *const end = line.at + line.length;
	const size_t length = strlen(name);

	for (; from < end && (from = memmem(from, (size_t)(end - from), name, length)); from++)
		if ((from == line.at || !is_in_name(from[-1])) && !is_in_name(from[length]))
			return from;
	return NULL;
}

bool shell_code_sets(const char *code, const char *name)
{
	struct span line;

	while (shell_code_next_line(&code, &line)) {
		for (const char *at = line.at; (at = shell_code_find(line, at, name)); at++) {
			const char *after = at + strlen(name);
			const bool is_in_braces = at > line.at && at[-1] == '{';

			if (is_in_braces && *after == ':')
				after++;
			if (*after == '=')
				return true;
		}
	}
	return false;
}
