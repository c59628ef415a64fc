/* SPDX-License-Identifier: Apache-2.0 */
#include "watch/spy.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"

#define SPIES_MAX 16
#define DEADLINE_MS 2000

static const char *find_program(const char *python, const char *path, struct arena *arena)
{
	const char *slash = python ? strrchr(python, '/') : NULL;
	struct span rest = span_of(arena_printf(arena, "%.*s:%s", slash ? (int)(slash - python) : 0,
						slash ? python : "", path ? path : ""));
	struct span folder;

	while (span_next(&rest, ':', &folder)) {
		const char *program = arena_printf(arena, "%.*s/py-spy", SPAN_ARGS(folder));

		if (folder.length && folder.at[0] == '/' && access(program, X_OK) == 0)
			return program;
	}
	return NULL;
}

static bool is_library(const char *file)
{
	return file[0] == '<' || strstr(file, "/lib/python3") || strstr(file, "-packages/");
}

/* Each thread has a heading, and then lines of "function (file:line)", the innermost first. */
static void read_dump(const char *dump, struct rank_state *rank, struct arena *arena)
{
	const char *main_thread = strstr(dump, ": \"MainThread\"\n");
	struct span rest = span_of(main_thread ? strchr(main_thread, '\n') + 1 : NULL), line;

	while (span_next(&rest, '\n', &line) && line.length && line.at[line.length - 1] == ')') {
		const char *open = memchr(line.at, '(', line.length);
		const char *colon = memrchr(line.at, ':', line.length), *file;

		if (!open || !colon || colon < open || open == line.at)
			return;
		file = arena_copy(arena, (struct span){ open + 1, (size_t)(colon - open - 1) });
		if (rank->file && is_library(file))
			continue;
		rank->file = file;
		rank->function =
			arena_copy(arena, (struct span){ line.at, (size_t)(open - line.at - 1) });
		rank->line = (unsigned)strtoul(colon + 1, NULL, 10);
		if (!is_library(file))
			return;
	}
}

void spy_find_lines(struct rank_state *ranks, size_t count, const char *path, struct arena *arena)
{
	struct {
		struct rank_state *rank;
		const char *argv[7];
	} calls[SPIES_MAX];
	struct child spies[SPIES_MAX];
	size_t used = 0;

	for (struct rank_state *rank = ranks; rank < ranks + count && used < SPIES_MAX; rank++) {
		const char *program;

		if ((rank->condition != CONDITION_SILENT && rank->condition != CONDITION_STOPPED) ||
		    !(program = find_program(rank->python, path, arena)))
			continue;
		calls[used].rank = rank;
		memcpy(calls[used].argv,
		       (const char *[]){ program, "dump", "--nonblocking", "--full-filenames",
					 "--pid", arena_printf(arena, "%u", rank->pid), NULL },
		       sizeof(calls[used].argv));
		spies[used] = (struct child){ calls[used].argv, .timeout_ms = DEADLINE_MS };
		used++;
	}
	if (used)
		child_run(spies, used);
	for (size_t i = 0; i < used; i++) {
		read_dump(text_string(&spies[i].output), calls[i].rank, arena);
		text_free(&spies[i].output);
	}
}
