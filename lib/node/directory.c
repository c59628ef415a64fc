/* SPDX-License-Identifier: Apache-2.0 */
#include "node/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/file.h"

#define DEADLINE_MS 2000

struct question {
	const char *path;
	bool may_be_made;
};

struct answer {
	struct stat status;
	int error;
};

/* NFS remembers for up to a minute that a name was missing, unless its directory is opened. */
static void refresh_parent(const char *path)
{
	const char *slash = strrchr(path, '/');
	char parent[PATH_MAX] = "";

	if (slash && slash - path < PATH_MAX) {
		memcpy(parent, path, (size_t)(slash - path));
		close(open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	}
}

static int look(const void *data)
{
	const struct question *question = data;
	struct answer answer = { 0 };

	refresh_parent(question->path);
	if ((question->may_be_made && file_make_directories(question->path, 0777, NULL) < 0) ||
	    stat(question->path, &answer.status) < 0 || access(question->path, W_OK) < 0)
		answer.error = errno;
	return file_write_all(STDOUT_FILENO, (const char *)&answer, sizeof(answer)) < 0;
}

struct directory_probe directory_probe(const char *path, bool may_be_made)
{
	const struct question question = { path, may_be_made };
	struct child child = { .work = look, .data = &question, .timeout_ms = DEADLINE_MS };
	struct directory_probe probe = { 0 };
	struct answer answer;

	child_run(&child, 1);
	if (child_succeeded(&child) && child.output.length == sizeof(answer)) {
		memcpy(&answer, child.output.data, sizeof(answer));
		probe.device = answer.status.st_dev;
		probe.inode = answer.status.st_ino;
		if (answer.error)
			error_set(&probe.error, "%s: %s", path, strerror(answer.error));
	} else if (child.end == CHILD_TIMED_OUT) {
		probe.is_silent = true;
		error_set(&probe.error, "%s: no answer within %d s", path, DEADLINE_MS / 1000);
	}
	text_free(&child.output);
	return probe;
}
