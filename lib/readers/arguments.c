/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/arguments.h"

struct argument argument_of(const char *word)
{
	size_t length = strcspn(word, "=");

	return (struct argument){ { word, length },
				  word[length] ? word + length + 1 : NULL,
				  word[length] != '\0',
				  key_name((struct span){ word, length }) };
}

uint64_t argument_count(const struct argument *argument)
{
	uint64_t count;

	if (!argument->value || parse_number(span_of(argument->value), 1, COUNT_MAX, &count, NULL))
		return 0;
	return count;
}

struct value argument_value(const struct argument *argument, struct arena *arena)
{
	struct value value = { argument_count(argument) };

	if (!argument->key.at)
		return value;
	value.origin = (struct origin){ ORIGIN_ARGUMENT, arena_copy(arena, argument->key),
					argument->joined };
	if (argument->value && shell_known(argument->value))
		value.text = arena_copy(arena, span_of(argument->value));
	return value;
}

struct span key_name(struct span key)
{
	while (key.length && (*key.at == '-' || *key.at == '+'))
		key = (struct span){ key.at + 1, key.length - 1 };
	return key;
}

static bool fits_at(const char *name, const char *pattern, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (name[i] != pattern[i] && !(name[i] == '-' && pattern[i] == '_'))
			return false;
	return true;
}

bool name_fits(struct span name, const char *pattern)
{
	bool open_start = *pattern == '*', open_end;
	size_t length;

	if (!open_start && (!name.length || !fits_at(name.at, pattern, 1)))
		return false;
	pattern += open_start;
	length = strlen(pattern);
	open_end = length && pattern[length - 1] == '*';
	length -= open_end;
	if (name.length < length)
		return false;
	for (size_t at = open_end ? 0 : name.length - length; at + length <= name.length; at++)
		if ((open_start || !at) && fits_at(name.at + at, pattern, length))
			return true;
	return false;
}

bool name_among(struct span name, const char *const *patterns)
{
	for (; patterns && *patterns; patterns++)
		if (name_fits(name, *patterns))
			return true;
	return false;
}

struct span base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return span_of(slash ? slash + 1 : path);
}

bool word_is_gap(const char *word)
{
	return *word && !word[strspn(word, UNKNOWN_ARGS UNKNOWN_VALUE)];
}

bool word_is_open(const char *word)
{
	size_t name = strcspn(word, "=/");

	/* In an option's name a hole of either kind may complete one that matters. */
	if (*word == '-' || word[name] == '=')
		return !shell_known_span((struct span){ word, name });
	return !word[name] && strchr(word, HOLE_ARGS);
}
