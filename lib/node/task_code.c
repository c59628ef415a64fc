/* SPDX-License-Identifier: Apache-2.0 */
#include "node/task_code.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/env.h"
#include "base/file.h"
#include "base/parse.h"
#include "subjects/shell_code.h"

#define FILES_MAX 16
#define TRIES_MAX 64
#define FILE_BYTES_MAX ((size_t)256 << 10)
#define WORD_ENDS " \t\n\\;&|<>"

struct collection {
	char *const *env;
	struct script {
		const char *path, *text;
	} scripts[FILES_MAX + 1]; /* the command line comes first */
	size_t count, tries;
	struct arena arena;
};

static bool has_shell_first_line(const char *text, struct arena *arena)
{
	const char *line = arena_copy(arena, (struct span){ text, strcspn(text, "\n") });

	return fnmatch("#!*sh", line, 0) == 0 || fnmatch("#!*sh *", line, 0) == 0;
}

static bool add_script(struct collection *all, const char *path, bool is_known_as_shell)
{
	struct text text = { 0 };
	bool is_shell;

	for (size_t i = 0; i < all->count; i++)
		if (streq(all->scripts[i].path, path))
			return true;
	if (all->count > FILES_MAX || all->tries++ >= TRIES_MAX)
		return false;
	is_shell = file_read(path, FILE_BYTES_MAX, &text, NULL) == 0 &&
		   (is_known_as_shell || has_shell_first_line(text_string(&text), &all->arena));
	if (is_shell)
		all->scripts[all->count++] =
			(struct script){ path,
					 arena_copy(&all->arena, span_of(text_string(&text))) };
	text_free(&text);
	return is_shell;
}

/* Takes $NAME or ${NAME} off the front of WORD, and returns its value, or NULL if it has none. */
static const char *take_variable(struct collection *all, struct span *word)
{
	const bool has_braces = span_skip(word, "${");
	struct span name;

	span_skip(word, "$");
	for (name = (struct span){ word->at, 0 }; word->length; word->at++, word->length--) {
		if (!isalnum((unsigned char)*word->at) && *word->at != '_')
			break;
		name.length++;
	}
	if (has_braces && !span_skip(word, "}"))
		return NULL;
	return env_get(all->env, arena_copy(&all->arena, name));
}

/* WORD as a path. Only the part after the last expansion that has no known value is kept. */
static const char *expand(struct collection *all, struct span word)
{
	struct text path = { 0 };
	const char *value, *copy;

	if (span_skip(&word, "~/") && env_get(all->env, "HOME"))
		text_printf(&path, "%s/", env_get(all->env, "HOME"));
	while (word.length) {
		const bool is_variable = *word.at == '$';

		value = is_variable ? take_variable(all, &word) : NULL;
		if (value) {
			text_add(&path, value);
		} else if (is_variable || strchr(")}`", *word.at)) {
			text_free(&path);
			text_add(&path, ".");
		} else if (!strchr("'\"", *word.at)) {
			text_append(&path, word.at, 1);
		}
		if (!is_variable)
			word = (struct span){ word.at + 1, word.length - 1 };
	}
	copy = arena_copy(&all->arena, span_of(text_string(&path)));
	text_free(&path);
	return copy;
}

static bool runs_next_word(struct span word)
{
	const char *slash = memrchr(word.at, '/', word.length);

	if (slash)
		word = (struct span){ slash + 1, (size_t)(word.at + word.length - slash - 1) };
	while (span_skip(&word, "'") || span_skip(&word, "\"") || span_skip(&word, "("))
		continue;
	return span_is(word, "source") || span_is(word, ".") || span_is(word, "bash") ||
	       span_is(word, "sh");
}

/* A script often names another by its own directory, as in $(dirname $0)/env.sh. */
static void follow_word(struct collection *all, const char *from, struct span word, bool is_run)
{
	const char *path = expand(all, word), *slash = from ? strrchr(from, '/') : NULL;

	if (!is_run && fnmatch("*.sh", path, 0) != 0 && fnmatch("*.bash", path, 0) != 0)
		return;
	if (*path == '-' || add_script(all, path, true) || *path == '/' || !slash)
		return;
	add_script(all, arena_printf(&all->arena, "%.*s/%s", (int)(slash - from), from, path),
		   true);
}

static void follow_script(struct collection *all, struct script script)
{
	struct span line;

	while (shell_code_next_line(&script.text, &line)) {
		const char *const end = line.at + line.length;
		bool is_run = false;

		for (const char *at = line.at; (at += strspn(at, WORD_ENDS)) < end;) {
			const struct span word = { at, strcspn(at, WORD_ENDS) };

			if (is_run || memmem(word.at, word.length, "sh", 2))
				follow_word(all, script.path, word, is_run);
			is_run = runs_next_word(word);
			at += word.length;
		}
	}
}

void task_code_read(char *const *argv, char *const *env, struct text *out)
{
	struct collection all = { env, .count = 1 };
	struct text command = { 0 };

	if (!argv || !argv[0])
		return;
	for (size_t i = 0; argv[i]; i++) {
		text_separate(&command, " ");
		text_add(&command, argv[i]);
	}
	all.scripts[0].text = text_string(&command);
	if (strchr(argv[0], '/'))
		add_script(&all, argv[0], false);
	for (size_t i = 0; i < all.count; i++) {
		follow_script(&all, all.scripts[i]);
		text_printf(out, "%s\n", all.scripts[i].text);
	}
	text_free(&command);
	arena_release(&all.arena, (struct arena){ 0 });
}
