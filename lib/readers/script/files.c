/* SPDX-License-Identifier: Apache-2.0 */
#include "readers/script/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "readers/formats/yaml_tree.h"
#include "readers/hf/config.h"
#include "readers/hf/hub.h"
#include "readers/script/missing.h"

const char *files_resolve(const struct command_context *context, const char *path)
{
	const char *directory;

	if (!shell_known(path) || !*path || strlen(path) > VALUE_MAX || strstr(path, "://"))
		return NULL;
	if (*path == '/')
		return path;
	directory = walk_getenv(context, "PWD");
	if (!shell_known(directory) || *directory != '/')
		return NULL;
	return arena_printf(&context->state->arena, "%s/%s", directory, path);
}

const char *files_show(const struct command_context *context, const char *path)
{
	char *shown = arena_take(&context->state->out->arena, strlen(path) + 1);

	for (size_t i = 0; shown && path[i]; i++)
		shown[i] = (char)(shell_known_span((struct span){ path + i, 1 }) ? path[i] : '*');
	return shown ? shown : "";
}

static void note_limit(const struct command_context *context, const char *path, const char *cause)
{
	walk_report(context, ISSUE_LIMIT, NULL, "%s was not read: %s", QUOTE(path), cause);
}

struct span files_text(const struct command_context *context, const char *path)
{
	struct script_state *state = context->state;
	const char *content, *full = files_resolve(context, path);
	struct text text = { 0 };

	if (generated_find(&state->generated, path, &content))
		return span_of(arena_copy(&state->arena, span_of(content)));
	if (full && state->opened >= FILES_MAX) {
		if (state->opened++ == FILES_MAX)
			note_limit(context, path, "the job has more than 64 files");
	} else if (full && file_read(full, SHELL_SCRIPT_MAX, &text, NULL) == 0) {
		state->opened++;
		if (strlen(text_string(&text)) == text.length)
			content = arena_copy(&state->arena, span_of(text_string(&text)));
	} else if (full && errno == EFBIG) {
		note_limit(context, path, "it is longer than 4 MiB");
	}
	text_free(&text);
	return span_of(content);
}

bool is_shell_script(struct span text)
{
	static const char *const shells[] = { "bash", "sh", "dash", NULL };
	const char *newline = memchr(text.at, '\n', text.length);
	struct span line = { text.at, newline ? (size_t)(newline - text.at) : text.length }, word;

	if (!name_fits(line, "#!*"))
		return true;
	for (struct span rest = line; span_next(&rest, ' ', &word);) {
		struct span directory;

		while (span_split(word, '/', &directory, &line))
			word = line;
		span_skip(&word, "#!");
		if (word.length && word.at[word.length - 1] == '\r')
			word.length--;
		if (name_among(word, shells))
			return true;
	}
	return false;
}

bool files_is_shell_script(const struct command_context *context, const char *path)
{
	const char *full = files_resolve(context, path);
	const int fd = full ? open(full, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY) : -1;
	char start[128];
	ssize_t length;

	if (fd < 0)
		return false;
	length = pread(fd, start, sizeof(start), 0);
	close(fd);
	return length > 2 && memcmp(start, "#!", 2) == 0 &&
	       is_shell_script((struct span){ start, (size_t)length });
}

bool files_script(const struct command_context *context, const char *path, bool by_first_line,
		  struct shell_file *file)
{
	struct script_state *state = context->state;
	const char *content;
	struct span text;

	if (state->levels >= LEVELS_MAX || state->file_count == FILES_MAX) {
		note_limit(context, path,
			   state->levels >= LEVELS_MAX
				   ? "scripts start each other more than 16 levels deep"
				   : "the job has more than 64 files");
		return false;
	}
	text = files_text(context, path);
	if (!text.at || (by_first_line && !is_shell_script(text))) {
		walk_report(context, ISSUE_SKIPPED, NULL, "%s could not be read",
			    QUOTE(files_show(context, path)));
		return false;
	}
	if (text.length && strcspn(text.at, "\n") &&
	    strstr(text.at, "\r\n") == text.at + strcspn(text.at, "\n") - 1) {
		walk_report(context, ISSUE_LINE_ENDS, "convert it with dos2unix",
			    "%s has DOS line breaks, which the shell takes for part of each line",
			    QUOTE(path));
		return false;
	}
	*file = (struct shell_file){ files_show(context, path), text,
				     state->file_count << LINE_BITS | 1 };
	/* Text that the job writes is cited by the line that uses it. */
	if (generated_find(&state->generated, path, &content))
		file->first_line = 0;
	state->files[state->file_count++] = *file;
	return true;
}

/* Holes become values that the readers take for absent. */
static void fill_holes(const char *json, struct text *out)
{
	bool in_string = false;

	for (const char *at = json; *at; at++) {
		if (!shell_known_span((struct span){ at, 1 })) {
			text_add(out, in_string ? "?" : "\"auto\"");
			continue;
		}
		in_string ^= *at == '"' && (at == json || at[-1] != '\\');
		text_append(out, at, 1);
	}
}

/* A hole that is all of a value can't be what broke the syntax, unless it may hold anything. */
static bool has_only_whole_values(const char *text)
{
	for (const char *at = text; *at; at++) {
		const char *before = at;

		if (shell_known_span((struct span){ at, 1 }))
			continue;
		while (before > text && before[-1] == ' ')
			before--;
		if (*at == HOLE_ARGS || before == text || before[-1] != ':' ||
		    !strchr(",\n}", at[1]))
			return false;
	}
	return true;
}

struct json_object *files_document(const struct command_context *context, const char *path,
				   bool is_yaml, const char *what)
{
	const struct span text = files_text(context, path);
	struct text filled = { 0 };
	struct json_object *root;
	struct error error;

	if (!text.at) {
		if (what) {
			missing_check_file(context, path, what);
			walk_report(context, ISSUE_SKIPPED, NULL, "%s could not be read",
				    QUOTE(files_show(context, path)));
		}
		return NULL;
	}
	fill_holes(text.at, &filled);
	errno = 0;
	root = (is_yaml ? yaml_tree_parse : document_parse)(files_show(context, path),
							    span_of(text_string(&filled)), &error);
	if (!root && errno == EFBIG)
		walk_report(context, ISSUE_LIMIT, NULL, "%s, so it was not read", error.text);
	else if (!root && what && has_only_whole_values(text.at) && !context->state->contained)
		walk_report(context, ISSUE_BROKEN_FILE, "correct that file", "%s", error.text);
	text_free(&filled);
	return root;
}

static const char *cached_config(const struct command_context *context, const char *id)
{
	for (const struct hub_root *row = hub_roots; row->variable; row++) {
		const char *root = walk_getenv(context, row->variable);

		if (root && (root = files_resolve(context, root)))
			return hub_config(row, root, id, &context->state->arena);
	}
	return NULL;
}

bool files_model(const struct command_context *context, const char *name, struct config *out)
{
	const char *cached;
	struct json_object *root;
	bool found;

	if (!shell_known(name))
		return false;
	root = files_document(context, arena_printf(&context->state->arena, "%s/config.json", name),
			      false, NULL);
	if (!root && (cached = cached_config(context, name)))
		root = files_document(context, cached, false, NULL);
	found = config_take("config.json", root, out, NULL) == 0;
	json_object_put(root);
	return found;
}
