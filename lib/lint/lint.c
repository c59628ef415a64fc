/* SPDX-License-Identifier: Apache-2.0 */
#include "lint/lint.h"

#include <errno.h>
#include <fts.h>
#include <sys/stat.h>

#include "base/file.h"

#define FILE_MAX ((size_t)256 << 20)

const char *const lint_default_keywords[] = {
	".cuda", "\"cuda\"", "'cuda'", "\"cuda:", "'cuda:", "\"nccl\"", "'nccl'", NULL,
};
const char *const lint_default_endings[] = { ".py", NULL };

static void trouble(struct lint *lint, const struct error *error)
{
	lint->troubles++;
	lint->on_trouble(error);
}

static void trouble_with(struct lint *lint, const char *path, const char *cause)
{
	struct error error;

	error_set(&error, "%s: %s", path, cause);
	trouble(lint, &error);
}

static struct span find_match(const struct lint *lint, const char *line)
{
	struct span best = { 0 };
	regmatch_t match;

	if (lint->pattern && regexec(lint->pattern, line, 1, &match, 0) == 0)
		best = (struct span){ line + match.rm_so, (size_t)(match.rm_eo - match.rm_so) };
	for (const char *const *keyword = lint->keywords; *keyword; keyword++) {
		const char *found = strstr(line, *keyword);

		if (found && (!best.at || found < best.at))
			best = (struct span){ found, strlen(*keyword) };
	}
	return best;
}

/* Lines end as they do for Python and C: at LF, CR LF or CR. */
static void search(struct lint *lint, const char *path, char *content)
{
	struct lint_hit hit = { .path = path };
	size_t before = lint->hits;

	for (char *line = content, *next; *line; line = next) {
		size_t length = strcspn(line, "\r\n");

		next = line + length;
		next += next[0] == '\r' && next[1] == '\n' ? 2 : next[0] != '\0';
		line[length] = '\0';
		hit.line_number++;
		hit.line = (struct span){ line, length };
		hit.match = find_match(lint, line);
		if (hit.match.at) {
			lint->hits++;
			lint->on_hit(&hit);
		}
	}
	lint->files_hit += lint->hits > before;
}

static void search_file(struct lint *lint, const char *path)
{
	struct text content = { 0 };
	struct error error;

	if (file_read(path, FILE_MAX, &content, &error) < 0) {
		trouble(lint, &error);
	} else if (strlen(text_string(&content)) < content.length) {
		/* No keyword would match in UTF-16, and the file would pass unread. */
		trouble_with(lint, path,
			     "holds NUL bytes, so it is binary or UTF-16; save it as UTF-8");
	} else {
		lint->files++;
		if (content.length)
			search(lint, path, content.data);
	}
	text_free(&content);
}

static bool has_ending(const struct lint *lint, const FTSENT *entry)
{
	for (const char *const *ending = lint->endings; *ending; ending++)
		if (strlen(*ending) <= entry->fts_namelen &&
		    streq(entry->fts_name + entry->fts_namelen - strlen(*ending), *ending))
			return true;
	return false;
}

/* A profiled job leaves a copy of trainrig's own hook beside its traces. */
static bool is_not_source(const char *directory)
{
	return streq(directory, ".git");
}

/* A directory's path counts with a slash after it, so that "build/" spares reading it at all. */
static bool is_allowed(const struct lint *lint, const char *path, bool is_directory)
{
	struct text whole = { 0 };
	bool allowed = false;

	text_printf(&whole, "%s%s", path, is_directory ? "/" : "");
	for (const char *const *part = lint->allowed; *part && !allowed; part++)
		allowed = strstr(text_string(&whole), *part) != NULL;
	text_free(&whole);
	return allowed;
}

static bool leads_to_file(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void visit(struct lint *lint, FTS *tree, FTSENT *entry)
{
	bool named = entry->fts_level == FTS_ROOTLEVEL;
	const char *path = entry->fts_path;

	switch (entry->fts_info) {
	case FTS_D:
		if (is_allowed(lint, path, true) || (!named && is_not_source(entry->fts_name)))
			fts_set(tree, entry, FTS_SKIP);
		break;
	case FTS_DP:
	case FTS_DC:
		break;
	case FTS_DNR:
	case FTS_ERR:
	case FTS_NS:
		if (named || !is_allowed(lint, path, false))
			trouble_with(lint, path, strerror(entry->fts_errno));
		break;
	default:
		if ((named || (has_ending(lint, entry) && leads_to_file(path))) &&
		    !is_allowed(lint, path, false))
			search_file(lint, path);
	}
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

void lint_path(struct lint *lint, const char *path)
{
	char *const roots[] = { (char *)path, NULL };
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	FTSENT *entry;

	while (tree && (errno = 0, entry = fts_read(tree)))
		visit(lint, tree, entry);
	if (!tree || errno)
		trouble_with(lint, path, strerror(errno));
	if (tree)
		fts_close(tree);
}
