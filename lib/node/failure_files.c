/* SPDX-License-Identifier: Apache-2.0 */
#include "node/failure_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/record.h"
#include "node/failures.h"
#include "subjects/diagnose/diagnose.h"

/* The clocks of nodes and file servers differ a little. A requeue takes longer than this. */
#define CLOCK_SLACK_S 60

struct path {
	char text[PATH_MAX];
};

static struct path path_of(const char *prefix, const char *name)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "%s" DIAGNOSE_FAILURES "%s%s", prefix,
		 *name ? "/" : "", name);
	return path;
}

bool failures_directory_is_own(const char *prefix)
{
	struct stat info;

	if (lstat(path_of(prefix, "").text, &info) < 0)
		return false;
	errno = EPERM;
	return S_ISDIR(info.st_mode) && info.st_uid == geteuid();
}

int failures_make_directory(const char *prefix)
{
	if (mkdir(path_of(prefix, "").text, 0700) < 0 && errno != EEXIST)
		return -1;
	return failures_directory_is_own(prefix) ? 0 : -1;
}

/* The owner is checked on what was opened, so that the name can't be swapped in between. */
static DIR *open_own(int parent, const char *path)
{
	const int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat info;
	DIR *listing =
		fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == geteuid() ? fdopendir(fd) : NULL;

	if (!listing && fd >= 0)
		close(fd);
	return listing;
}

bool failures_is_record(const char *name)
{
	return streq(strrchr(name, '.'), DIAGNOSE_RECORD);
}

bool failure_list_is_recent(const struct failure_list *list, uint64_t seconds)
{
	return seconds + CLOCK_SLACK_S >= list->since;
}

static void take_records(const char *records, struct failure_list *out)
{
	struct span rest = span_of(records), kind, body;
	const size_t before = out->count;

	while (record_next(&rest, &kind, &body)) {
		struct failure failure = { 0 };

		if (!span_is(kind, FAILURE_RECORD) ||
		    record_read_named(body, failure_fields, &failure, &out->arena) < 0 ||
		    !failure_list_is_recent(out, failure.time_ms / 1000))
			continue;
		if (out->count == out->room) {
			const size_t room = out->room * 2 + 64;
			struct failure *larger = realloc(out->items, room * sizeof(*larger));

			if (!larger)
				return;
			out->items = larger;
			out->room = room;
		}
		out->items[out->count++] = failure;
	}
	if (out->count > before)
		roll_add(&out->last_seen, records);
}

void failure_list_read(struct failure_list *list, const char *prefix)
{
	DIR *listing = open_own(AT_FDCWD, path_of(prefix, "").text);
	const struct dirent *entry;

	while (listing && (entry = readdir(listing))) {
		struct text content = { 0 };

		if (failures_is_record(entry->d_name) &&
		    file_read(path_of(prefix, entry->d_name).text, FAILURES_RECORD_MAX, &content,
			      NULL) == 0)
			take_records(text_string(&content), list);
		text_free(&content);
	}
	if (listing)
		closedir(listing);
}

void failure_list_free(struct failure_list *list)
{
	free(list->items);
	roll_free(&list->last_seen);
	arena_release(&list->arena, (struct arena){ 0 });
}

void failures_forget(const char *prefix, uint64_t age_ms)
{
	const uint64_t before_s = (failures_now_ms() - age_ms) / 1000;
	DIR *listing = open_own(AT_FDCWD, path_of(prefix, "").text);
	const struct dirent *entry;
	struct stat info;

	while (listing && (entry = readdir(listing)))
		if (failures_is_record(entry->d_name) &&
		    fstatat(dirfd(listing), entry->d_name, &info, 0) == 0 &&
		    (uint64_t)info.st_mtime <= before_s)
			unlinkat(dirfd(listing), entry->d_name, 0);
	if (listing)
		closedir(listing);
}

/* Takes LISTING, which may be NULL. Questions are one level deep, and nothing else is entered. */
static void empty(DIR *listing, bool with_questions)
{
	const struct dirent *entry;

	while (listing && (entry = readdir(listing))) {
		if (entry->d_name[0] == '.' || unlinkat(dirfd(listing), entry->d_name, 0) == 0 ||
		    !with_questions)
			continue;
		empty(open_own(dirfd(listing), entry->d_name), false);
		unlinkat(dirfd(listing), entry->d_name, AT_REMOVEDIR);
	}
	if (listing)
		closedir(listing);
}

void failures_remove(const char *prefix)
{
	empty(open_own(AT_FDCWD, path_of(prefix, "").text), true);
	rmdir(path_of(prefix, "").text);
}
