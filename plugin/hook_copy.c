/* SPDX-License-Identifier: Apache-2.0 */
#include "plugin/hook_copy.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

/* How a user namespace shows every owner that it does not map, root included. */
#define UNMAPPED_UID 65534

/* The hook travels inside the plugin: by task_init, a container may hide every host path. */
static const struct hook_file {
	const char *name;
	const unsigned char *text;
} hook_files[] = {
#include "plugin/hook_files.inc"
};

#define PACKAGE_FOLDER "trainrig"

static int fail(struct error *error, const char *path)
{
	return error_set(error, "%s: %s", path, strerror(errno));
}

static int join(char path[static PATH_MAX], const char *dir, const char *name, struct error *error)
{
	errno = ENAMETOOLONG;
	return snprintf(path, PATH_MAX, "%s/%s", dir, name) < PATH_MAX ? 0 : fail(error, dir);
}

/* It names the copy, so that jobs from before and after an upgrade each keep their own. */
static uint32_t hook_version(void)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < COUNT_OF(hook_files); i++) {
		const char *text = (const char *)hook_files[i].text;

		hash = hash * 31 + hash_bytes(text, strlen(text));
	}
	return (uint32_t)hash;
}

/*
 * Whoever can rename a directory above the copy can have their code run by the job. DIR has no
 * links. Not file_check_trusted(), which guards root's files and ignores owners for other callers.
 */
static int check_parents(const char *dir, struct error *error)
{
	char walk[PATH_MAX], *slash;
	struct stat info;

	snprintf(walk, sizeof(walk), "%s", dir);
	for (;;) {
		if (lstat(walk, &info) < 0)
			return fail(error, walk);
		if (info.st_uid != geteuid() && info.st_uid != 0 && info.st_uid != UNMAPPED_UID)
			return error_set(error, "%s belongs to uid %u", walk, info.st_uid);
		if (info.st_mode & (S_IWGRP | S_IWOTH) && !(info.st_mode & S_ISVTX))
			return error_set(error, "other users can write %s", walk);
		slash = strrchr(walk, '/');
		if (!slash || slash == walk)
			return 0;
		*slash = '\0';
	}
}

static int check_copy(const char *copy, struct error *error)
{
	struct stat info;

	if (lstat(copy, &info) < 0)
		return fail(error, copy);
	if (!S_ISDIR(info.st_mode) || info.st_uid != geteuid() ||
	    info.st_mode & (S_IWGRP | S_IWOTH))
		return error_set(error, "%s is not a directory that only you can write", copy);
	return 0;
}

/* Writes the files that are missing or differ: scratch file systems purge files by age. */
static int write_files(const char *copy, struct error *error)
{
	char path[PATH_MAX];

	if (join(path, copy, PACKAGE_FOLDER, error) < 0 ||
	    file_make_directories(path, 0700, error) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(hook_files); i++) {
		const char *text = (const char *)hook_files[i].text;
		size_t length = strlen(text);
		struct text found = { 0 };
		bool intact;

		if (join(path, copy, hook_files[i].name, error) < 0)
			return -1;
		intact = file_read(path, length, &found, NULL) == 0 && streq(found.data, text);
		text_free(&found);
		if (!intact && file_replace(path, text, length, 0644, error) < 0)
			return -1;
	}
	return 0;
}

static void remove_draft(const char *draft)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < COUNT_OF(hook_files); i++)
		if (join(path, draft, hook_files[i].name, NULL) == 0)
			unlink(path);
	if (join(path, draft, PACKAGE_FOLDER, NULL) == 0)
		rmdir(path);
	rmdir(draft);
}

/*
 * The copy appears whole, by one rename, and the first task wins. So no task replaces a file that
 * another node's Python is reading, which NFS would answer with ESTALE.
 */
static int create_copy(const char *dir, const char *copy, struct error *error)
{
	char draft[PATH_MAX];
	int result;

	if (join(draft, dir, ".trainrig-draft-XXXXXX", error) < 0)
		return -1;
	if (!mkdtemp(draft))
		return fail(error, dir);
	result = write_files(draft, error);
	if (result == 0 && rename(draft, copy) == 0)
		return 0;
	if (result == 0 && errno != ENOTEMPTY && errno != EEXIST)
		result = fail(error, copy);
	remove_draft(draft);
	return result;
}

static int copy_under(const char *dir, char copy[static PATH_MAX], struct error *error)
{
	char real[PATH_MAX], name[64];
	struct stat info;

	if (!realpath(dir, real))
		return fail(error, dir);
	if (strchr(real, ':'))
		return error_set(error, "PYTHONPATH cannot hold the colon in %s", real);
	snprintf(name, sizeof(name), ".trainrig-hook-%u-%08" PRIx32, geteuid(), hook_version());
	if (check_parents(real, error) < 0 || join(copy, real, name, error) < 0 ||
	    (lstat(copy, &info) < 0 && create_copy(real, copy, error) < 0) ||
	    check_copy(copy, error) < 0)
		return -1;
	return write_files(copy, error);
}

void hook_copy(const char *const *dirs, struct hook_facts *out, struct arena *arena)
{
	char copy[PATH_MAX];
	struct error error = { "" };

	for (; *dirs; dirs++) {
		if (copy_under(*dirs, copy, &error) == 0) {
			out->copy = arena_copy(arena, span_of(copy));
			return;
		}
	}
	out->copy_error = arena_copy(arena, span_of(error.text));
}
