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
#include "cli/cli.h"
#include "engine/evaluate.h"
#include "node/failure_files.h"
#include "node/failures.h"
#include "report/diagnosis.h"
#include "subjects/diagnose/cause.h"
#include "subjects/diagnose/diagnose.h"

static int is_record(const struct dirent *entry)
{
	return failures_is_record(entry->d_name);
}

static size_t count_dumps(const char *prefix, struct failure_list *list)
{
	const char *slash = strrchr(prefix, '/');
	DIR *listing =
		slash ? opendir(arena_copy(&list->arena,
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
			 failure_list_is_recent(list, (uint64_t)info.st_mtime);
	closedir(listing);
	return count;
}

int sum_failures_main(int argc, char **argv)
{
	enum { POLICY = 1, SINCE, PREFIXES };
	struct facts facts = { STAGE_EXIT };
	struct failure_list list = { 0 };
	struct text message = { 0 };
	struct verdict verdict;
	struct policy policy;

	if (argc <= PREFIXES ||
	    parse_number(span_of(argv[SINCE]), 0, INT64_MAX, &list.since, NULL) < 0)
		return cli_fail(FAILURES_COMMAND " is trainrig's own helper; use --train-diagnose");
	policy_open(&policy_schema, nonempty(argv[POLICY]), POLICY_TRUSTED, &policy);
	facts.user = policy_identify(&policy, getuid());
	for (int i = PREFIXES; i < argc; i++)
		failure_list_read(&list, argv[i]);
	facts.exit_facts.failures = list.items;
	facts.exit_facts.failure_count = list.count;
	facts.exit_facts.roll = &list.last_seen;
	facts.exit_facts.flight_prefix =
		arena_printf(&list.arena, "%s" DIAGNOSE_FLIGHT, argv[PREFIXES]);
	facts.exit_facts.flight_dumps = count_dumps(facts.exit_facts.flight_prefix, &list);

	evaluate(&facts, &policy, &verdict);
	print_diagnosis(&verdict, &message);
	/* Before the slow part, which the caller's deadline may cut short. */
	fputs(text_string(&message), stdout);
	fflush(stdout);
	for (int i = PREFIXES; i < argc; i++)
		failures_remove(argv[i]);

	text_free(&message);
	verdict_free(&verdict);
	policy_close(&policy);
	failure_list_free(&list);
	return EXIT_ACCEPTED;
}

/* Returns 0, or prints "DIRECTORY (cause)" and returns -1. */
static int store(const char *prefix, const char *name, const char *records, struct arena *arena)
{
	const char *directory = arena_printf(arena, "%s" DIAGNOSE_FAILURES, prefix);

	/* A watcher that withdraws its question removes the directory if that is empty. */
	for (int tries = 0; tries == 0 || (tries < 3 && errno == ENOENT); tries++)
		if (failures_make_directory(prefix) == 0 &&
		    file_replace(arena_printf(arena, "%s/%s", directory, name), records,
				 strlen(records), 0600, NULL) == 0)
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

		if (result == 0 && file_read(path, FAILURES_RECORD_MAX, &content, NULL) == 0)
			result = store(to, entries[i]->d_name, text_string(&content), arena);
		if (result == 0)
			unlink(path);
		text_free(&content);
		free(entries[i]);
	}
	free(entries);
	return result;
}

/* If every task has succeeded, the records leave the node only if there is something to say. */
static bool is_worth_moving(const char *prefix)
{
	struct failure_list list = { 0 };
	struct cause cause;
	bool is_worth;

	failure_list_read(&list, prefix);
	is_worth = cause_find(&(struct exit_facts){ .failures = list.items,
						    .failure_count = list.count },
			      &cause) ||
		   cause.was_cancelled;
	failure_list_free(&list);
	return is_worth;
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
	if (result == 0 && argv[THEN] && is_worth_moving(argv[FIRST]))
		result = move_records(argv[FIRST], argv[THEN], &arena);
	arena_release(&arena, (struct arena){ 0 });
	return result == 0 ? EXIT_ACCEPTED : EXIT_TROUBLE;
}
