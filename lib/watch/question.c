/* SPDX-License-Identifier: Apache-2.0 */
#include "watch/question.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "node/failure_files.h"
#include "subjects/diagnose/diagnose.h"

#define ANSWER ".answer"
#define ANSWER_MAX (4 << 20)

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const char *prefix, const char *name, const char *file, const char *end)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s" DIAGNOSE_FAILURES "/%s%s%s%s", prefix, name,
		 *file ? "/" : "", file, end);
	return path;
}

/* NULL if it is missing, or another user's. */
static DIR *open_listing(const char *prefix, const char *name)
{
	return failures_directory_is_own(prefix) ? opendir(path_of(prefix, name, "", "").text)
						 : NULL;
}

int question_ask(const char *prefix, const char *name, struct error *error)
{
	/* Whoever withdraws the last question removes the directory, perhaps just now. */
	for (int tries = 0; tries < 3; tries++) {
		if (failures_make_directory(prefix) == 0 &&
		    mkdir(path_of(prefix, name, "", "").text, 0700) == 0)
			return 0;
		if (errno != ENOENT)
			break;
	}
	return error_set(error, "%s" DIAGNOSE_FAILURES ": %s", prefix, strerror(errno));
}

static size_t visit_answers(const char *prefix, const char *name, struct roll *out)
{
	DIR *listing = open_listing(prefix, name);
	const struct dirent *entry;
	size_t count = 0;

	while (listing && (entry = readdir(listing))) {
		struct text content = { 0 };

		if (!streq(strrchr(entry->d_name, '.'), ANSWER))
			continue;
		count++;
		if (out && file_read(path_of(prefix, name, entry->d_name, "").text, ANSWER_MAX,
				     &content, NULL) == 0)
			roll_add(out, text_string(&content));
		text_free(&content);
	}
	if (listing)
		closedir(listing);
	return count;
}

void question_collect(const char *prefix, const char *name, struct roll *out)
{
	visit_answers(prefix, name, out);
}

size_t question_count_answers(const char *prefix, const char *name)
{
	return visit_answers(prefix, name, NULL);
}

void question_withdraw(const char *prefix, const char *name)
{
	/* A late answer may arrive between the listing and the removal. */
	for (int tries = 0; tries < 3; tries++) {
		DIR *listing = open_listing(prefix, name);
		const struct dirent *entry;

		if (!listing)
			return;
		while ((entry = readdir(listing)))
			unlinkat(dirfd(listing), entry->d_name, 0);
		closedir(listing);
		if (rmdir(path_of(prefix, name, "", "").text) == 0)
			break;
	}
	rmdir(path_of(prefix, "", "", "").text);
}

void question_list(const char *prefix, void (*visit)(const char *name, void *data), void *data)
{
	DIR *listing = open_listing(prefix, "");
	const struct dirent *entry;

	while (listing && (entry = readdir(listing)))
		visit(entry->d_name, data);
	if (listing)
		closedir(listing);
}

bool question_is_answered(const char *prefix, const char *name, const char *node)
{
	return access(path_of(prefix, name, node, ANSWER).text, F_OK) == 0;
}

void question_answer(const char *prefix, const char *name, const char *node,
		     const struct text *records)
{
	file_replace(path_of(prefix, name, node, ANSWER).text, text_string(records),
		     records->length, 0600, NULL);
}
