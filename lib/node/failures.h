/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The records of a step's failures. Each node keeps its own in memory, and moves them to a
 * directory that srun sees only if a task fails. Only children that run as the user read or write
 * them, and those have a deadline.
 */
#pragma once

#include "base/child.h"
#include "model/facts.h"

/* trainrig sum-failures POLICY SINCE PREFIX... prints why a step failed, and removes its records.
 */
#define FAILURES_COMMAND "sum-failures"

/* trainrig leave-failures RECORDS FIRST [THEN] does the work of failures_leave(). */
#define FAILURES_LEAVE_COMMAND "leave-failures"

/* Slurm reports no task's end, and frees no node, while slurmstepd waits. */
#define FAILURES_NODE_DEADLINE_MS 2000
#define FAILURES_SRUN_DEADLINE_MS 10000

uint64_t failures_now_ms(void);

/* Makes the node's directory for one step, as the effective user. Returns its prefix, or NULL. */
const char *failures_make_local(struct arena *arena);

/* True if the node's DIRECTORY is gone. Root may call it, since it opens nothing. */
bool failures_remove_if_empty(const char *directory);

/* Adds the record of a task's END, and one for each of KILLS that can be its step's. */
void failures_describe(const struct facts *job, const struct failure *end,
		       const struct kernel_events *kills, struct text *out);

/*
 * Leaves RECORDS under the prefix FIRST, and moves all that is there to THEN, unless that is NULL.
 * If it fails, ERROR gets "PATH (cause)".
 */
void failures_leave(const char *helper, const struct identity *user, const char *records,
		    const char *first, const char *then, struct error *error);

/*
 * Slurm kills what a cancelled batch script leaves running, and that includes an srun which has yet
 * to give its diagnosis. So srun holds a lock on the script's RECORDS, which may be NULL, until it
 * ends, and slurmstepd gives it a moment.
 */
void failures_announce_srun(const char *records);
void failures_wait_for_srun(const char *records, const struct identity *user);

#define FAILURES_PREFIXES_MAX 128

struct failures_call {
	const char *helper, *policy;		     /* the policy may be NULL */
	time_t began;				     /* older files are an earlier run's */
	const struct identity *user;		     /* NULL where the caller is the user */
	const char *prefixes[FAILURES_PREFIXES_MAX]; /* one for each component of the step */
	size_t count;
	uint64_t deadline_ms;
};

/* Adds the lines that say why the step failed, if it did. */
void failures_sum_up(const struct failures_call *call, struct text *out);
