/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/hook/python_path.h"

#include "base/parse.h"
#include "subjects/hook/hook.h"
#include "subjects/shell_code.h"

#define NAME "PYTHONPATH"

static bool ends_with(struct span text, const char *ending)
{
	const size_t length = strlen(ending);

	return text.length >= length && memcmp(text.at + text.length - length, ending, length) == 0;
}

/* True if BEFORE ends within a command that only prints. */
static bool only_prints(struct span before)
{
	size_t start = before.length;
	struct span command;

	while (start && !strchr(";&|(`", before.at[start - 1]))
		start--;
	command = (struct span){ before.at + start, before.length - start };
	return shell_code_find(command, command.at, "echo") ||
	       shell_code_find(command, command.at, "printf");
}

/* BEFORE is the line up to the dollar sign, and AFTER follows the variable's name. */
static enum path_use use_of(struct span before, bool has_braces, const char *after)
{
	if (only_prints(before))
		return PATH_UNREAD;
	if (has_braces) {
		const char *operation = after + (*after == ':');

		if (*operation == '-' && operation[1] == '}')
			after = operation + 1;
		else if (*operation == '-' || *operation == '=' || *operation == '?')
			return PATH_TESTED;
		if (*after++ != '}')
			return PATH_AS_FOLDER;
	}
	after += strspn(after, "\"\\");
	while (ends_with(before, "\"") || ends_with(before, "\\"))
		before.length--;
	if (*after == '/')
		return PATH_AS_FOLDER;
	if (*after == ':' || ends_with(before, ":"))
		return PATH_EXTENDED;
	if (ends_with(before, NAME "="))
		return PATH_UNREAD;
	return ends_with(before, "-z ") || ends_with(before, "-n ") ? PATH_TESTED : PATH_AS_FOLDER;
}

/* Past the brace that closes the expansion in which AT is. */
static const char *skip_expansion(const char *at, const char *end)
{
	for (int depth = 1; depth && at < end; at++)
		depth += (*at == '{') - (*at == '}');
	return at;
}

enum path_use python_path_use(const char *code)
{
	enum path_use worst = PATH_UNREAD;
	struct span line;

	while (shell_code_next_line(&code, &line)) {
		for (const char *at = line.at; (at = shell_code_find(line, at, NAME));) {
			struct span before = { line.at, (size_t)(at - line.at) };
			const bool has_braces = ends_with(before, "${");
			enum path_use use = PATH_UNREAD;

			at += strlen(NAME);
			if (has_braces && (after_prefix(at, ":+") || *at == '+')) {
				at = skip_expansion(at, line.at + line.length);
			} else if (has_braces || ends_with(before, "$")) {
				before.length -= has_braces ? 2 : 1;
				use = use_of(before, has_braces, at);
			} else if (ends_with(before, "-v ")) {
				use = PATH_TESTED;
			}
			worst = use > worst ? use : worst;
		}
	}
	return worst;
}

/* Not span_next(), which trims: a blank is part of a path. */
static bool next_entry(const char **rest, struct span *entry)
{
	if (!*rest)
		return false;
	*entry = (struct span){ *rest, strcspn(*rest, ":") };
	*rest = entry->at[entry->length] ? entry->at + entry->length + 1 : NULL;
	return true;
}

/*
 * The user's entries may stand on both sides of the hook's. An empty one means the working
 * directory, so it stays, even the one that trainrig added in place of an unset variable.
 */
const char *python_path_of_user(char *const *env, struct arena *arena)
{
	const char *rest = nonempty(env_get(env, NAME)), *added = env_get(env, HOOK_ENV_ADDED);
	const char *copy;
	struct span entry, ours = { 0 };
	struct text path = { 0 };
	size_t entries = 0;

	if (streq(rest, added))
		return NULL;
	next_entry(&added, &ours);
	while (next_entry(&rest, &entry)) {
		if (ours.length && span_equals(entry, ours)) {
			if (!next_entry(&added, &ours))
				ours.length = 0;
			continue;
		}
		text_add(&path, entries++ ? ":" : "");
		text_append(&path, entry.at, entry.length);
	}
	copy = entries ? arena_copy(arena, span_of(text_string(&path))) : NULL;
	text_free(&path);
	return copy;
}
