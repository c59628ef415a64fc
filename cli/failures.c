/* SPDX-License-Identifier: Apache-2.0 */
/* The helpers that store a step's records and say why it failed. Both run as the step's user. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/record.h"
#include "cli/cli.h"
#include "engine/evaluate.h"
#include "node/failures.h"
#include "report/print.h"
#include "subjects/diagnose/diagnose.h"

#define RECORD_FILE_MAX (1 << 20)

/* The clocks of nodes and file servers differ a little. A requeue takes longer than this. */
#define CLOCK_SLACK_S 60

struct gathering {
	struct failure *failures;
	size_t count, room;
	uint64_t since;
	struct arena arena;
};

static bool is_recent(const struct gathering *gathering, uint64_t seconds)
{
	return seconds + CLOCK_SLACK_S >= gathering->since;
}

static void take_records(struct span rest, struct gathering *out)
{
	struct span kind, body;

	while (record_next(&rest, &kind, &body)) {
		struct failure failure = { 0 };

		if (!span_is(kind, FAILURE_RECORD) ||
		    record_read_named(body, failure_fields, &failure, &out->arena) < 0 ||
		    !is_recent(out, failure.time_ms / 1000))
			continue;
		if (out->count == out->room) {
			const size_t room = out->room * 2 + 64;
			struct failure *larger = realloc(out->failures, room * sizeof(*larger));

			if (!larger)
				return;
			out->failures = larger;
			out->room = room;
		}
		out->failures[out->count++] = failure;
	}
}

static int is_record(const struct dirent *entry)
{
	return streq(strrchr(entry->d_name, '.'), DIAGNOSE_RECORD);
}

/* A Python that is killed while it writes a record leaves a draft. */
static int is_record_or_draft(const struct dirent *entry)
{
	return strstr(entry->d_name, DIAGNOSE_RECORD) != NULL;
}

/* Others may be able to write beside it, so it must be the user's own, and no link. */
static bool enter_directory(const char *path)
{
	const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat info;
	const bool entered =
		fd >= 0 && fstat(fd, &info) == 0 && info.st_uid == geteuid() && fchdir(fd) == 0;

	if (fd >= 0) {
		close(fd);
		errno = EPERM;
	}
	return entered;
}

/* Reads the records under PREFIX into OUT, or for NULL removes them. */
static void visit_records(const char *prefix, struct gathering *out)
{
	struct text directory = { 0 };
	struct dirent **entries = NULL;
	int count = 0;

	text_printf(&directory, "%s" DIAGNOSE_FAILURES, prefix);
	if (enter_directory(text_string(&directory)))
		count = scandir(".", &entries, out ? is_record : is_record_or_draft, NULL);
	for (int i = 0; i < count; i++) {
		struct text content = { 0 };

		if (!out)
			unlink(entries[i]->d_name);
		else if (file_read(entries[i]->d_name, RECORD_FILE_MAX, &content, NULL) == 0)
			take_records(span_of(text_string(&content)), out);
		text_free(&content);
		free(entries[i]);
	}
	if (!out && chdir("/") == 0)
		rmdir(text_string(&directory));
	free(entries);
	text_free(&directory);
}

static size_t count_dumps(const char *prefix, struct gathering *gathering)
{
	const char *slash = strrchr(prefix, '/');
	DIR *listing =
		slash ? opendir(arena_copy(&gathering->arena,
					   (struct span){ prefix, (size_t)(slash + 1 - prefix) }))
		      : NULL;
	const struct dirent *entry;
	struct stat info;
	size_t count = 0;

	if (!listing)
		return 0;
	while ((entry = readdir(listing)))
		count += after_prefix(entry->d_name, slash + 1) &&
			 fstatat(dirfd(listing), entry->d_name, &info, 0) == 0 &&
			 is_recent(gathering, (uint64_t)info.st_mtime);
	closedir(listing);
	return count;
}

int sum_failures_main(int argc, char **argv)
{
	enum { POLICY = 1, SINCE, PREFIXES };
	struct facts facts = { STAGE_EXIT };
	struct gathering gathering = { 0 };
	struct text message = { 0 };
	struct verdict verdict;
	struct policy policy;

	if (argc <= PREFIXES ||
	    parse_number(span_of(argv[SINCE]), 0, INT64_MAX, &gathering.since, NULL) < 0)
		return cli_fail(FAILURES_COMMAND " is trainrig's own helper; use --train-diagnose");
	policy_open(&policy_schema, nonempty(argv[POLICY]), POLICY_TRUSTED, &policy);
	facts.user = policy_identify(&policy, getuid());
	for (int i = PREFIXES; i < argc; i++)
		visit_records(argv[i], &gathering);
	facts.aftermath.failures = gathering.failures;
	facts.aftermath.failure_count = gathering.count;
	facts.aftermath.flight_prefix =
		arena_printf(&gathering.arena, "%s" DIAGNOSE_FLIGHT, argv[PREFIXES]);
	facts.aftermath.flight_dumps = count_dumps(facts.aftermath.flight_prefix, &gathering);

	evaluate(&facts, &policy, &verdict);
	print_verdict(&verdict, &message);
	/* Before the slow part, which the caller's deadline may cut short. */
	fputs(text_string(&message), stdout);
	fflush(stdout);
	for (int i = PREFIXES; i < argc; i++)
		visit_records(argv[i], NULL);

	text_free(&message);
	verdict_free(&verdict);
	policy_close(&policy);
	free(gathering.failures);
	arena_release(&gathering.arena, (struct arena){ 0 });
	return EXIT_ACCEPTED;
}

/* Returns 0, or prints "DIRECTORY (cause)" and returns -1. */
static int store(const char *prefix, const char *name, const char *records, struct arena *arena)
{
	const char *directory = arena_printf(arena, "%s" DIAGNOSE_FAILURES, prefix);

	if ((mkdir(directory, 0700) == 0 || errno == EEXIST) && enter_directory(directory) &&
	    file_replace(name, records, strlen(records), 0600, NULL) == 0)
		return 0;
	printf("%s (%s)", directory, strerror(errno));
	rmdir(directory);
	return -1;
}

static int move_records(const char *from, const char *to, struct arena *arena)
{
	const char *directory = arena_printf(arena, "%s" DIAGNOSE_FAILURES, from);
	struct dirent **entries = NULL;
	const int count = scandir(directory, &entries, is_record, NULL);
	int result = 0;

	for (int i = 0; i < count; i++) {
		const char *path = arena_printf(arena, "%s/%s", directory, entries[i]->d_name);
		struct text content = { 0 };

		if (result == 0 && file_read(path, RECORD_FILE_MAX, &content, NULL) == 0)
			result = store(to, entries[i]->d_name, text_string(&content), arena);
		if (result == 0)
			unlink(path);
		text_free(&content);
		free(entries[i]);
	}
	free(entries);
	return result;
}

int leave_failures_main(int argc, char **argv)
{
	enum { RECORDS = 1, FIRST, THEN };
	struct arena arena = { 0 };
	const char *name;
	int result;

	if (argc <= FIRST)
		return cli_fail(FAILURES_LEAVE_COMMAND " is trainrig's own helper");
	/* The records name their node, task and time, so no two tasks' are alike. */
	name = arena_printf(&arena, "task-%016" PRIx64 DIAGNOSE_RECORD,
			    hash_bytes(argv[RECORDS], strlen(argv[RECORDS])));
	result = store(argv[FIRST], name, argv[RECORDS], &arena);
	if (result == 0 && argv[THEN])
		result = move_records(argv[FIRST], argv[THEN], &arena);
	arena_release(&arena, (struct arena){ 0 });
	return result == 0 ? EXIT_ACCEPTED : EXIT_TROUBLE;
}
