/* SPDX-License-Identifier: Apache-2.0 */
/* The directory PREFIX.failures and the records in it. Only the step's user may call these. */
#pragma once

#include "model/exit_facts.h"

#define FAILURES_RECORD_MAX (1 << 20)

/* True if NAME is that of a file of records. */
bool failures_is_record(const char *name);

/* Zero it, set `since`, and failure_list_free() it to end. */
struct failure_list {
	uint64_t since; /* in seconds; older records are an earlier run's */
	struct failure *items;
	size_t count, room;
	struct roll last_seen; /* the ranks of the nodes on which a task has failed */
	struct arena arena;
};

/* Others may be able to write beside it, so it must be the user's own, and no link. */
bool failures_directory_is_own(const char *prefix);

/* Returns 0 once the directory is there and the user's own, or -1 with errno. */
int failures_make_directory(const char *prefix);

bool failure_list_is_recent(const struct failure_list *list, uint64_t seconds);
void failure_list_read(struct failure_list *list, const char *prefix);
void failure_list_free(struct failure_list *list);

/* Removes the records that are more than AGE_MS old. */
void failures_forget(const char *prefix, uint64_t age_ms);

/* Removes the directory, with the records and the watchers' questions in it. */
void failures_remove(const char *prefix);
