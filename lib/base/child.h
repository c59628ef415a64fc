/* SPDX-License-Identifier: Apache-2.0 */
/* Runs children with deadlines, for all work that may hang or crash. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

enum child_end {
	CHILD_EXITED,	   /* `code` is its status, or -1 if the caller ignores SIGCHLD */
	CHILD_SIGNALED,	   /* `code` is the signal */
	CHILD_TIMED_OUT,   /* killed at the deadline */
	CHILD_OVERFLOWED,  /* killed for writing more than `output_max` */
	CHILD_NOT_STARTED, /* `code` is errno */
};

struct identity {
	uid_t uid;
	gid_t gid;
	const gid_t *groups;
	size_t group_count;
};

/* A program to run with no shell. Set the first group and zero the rest. */
struct child {
	const char *const *argv; /* argv[0] is the program's path; PATH is not searched */
	const char *const *envp; /* NULL gives an empty environment */
	uint64_t timeout_ms;
	/* With no argv, the child calls this and exits. It must be async-signal-safe. */
	int (*work)(const void *data);
	const void *data;
	size_t output_max; /* 0 means 1 MiB */
	size_t memory_max; /* of its heap and other private memory; 0 for no limit */
	/* May be NULL. Asked often while the child runs: true brings the deadline forward to now.
	 */
	bool (*give_up)(void *context);
	void *context;
	const struct identity *user; /* for root: whom the child becomes. May be NULL */
	bool lingers; /* it is left running once it closes its stdout, until child_finish() */

	enum child_end end;
	int code;
	bool unkillable;    /* still there after SIGKILL: stuck in the kernel, and left behind */
	struct text output; /* its stdout, even if it then failed; the caller frees it */

	pid_t pid;
	int fd;
};

/*
 * Runs COUNT children at once, and returns when each has ended or passed its deadline. No wait is
 * unbounded. A child has /dev/null for stdin and stderr, no other descriptor, default signals and
 * a process group of its own. It keeps only the caller's effective uid and gid, so root's real uid
 * is dropped for good inside slurmstepd's user_init. It is killed if the calling thread ends.
 */
void child_run(struct child *children, size_t count);

/* Kills a child that lingers, and waits up to TIMEOUT_MS for it to go. */
void child_finish(struct child *child, uint64_t timeout_ms);

/* Closes descriptor FIRST and all above it. */
void child_close_from(int first);

/* True if it ran to its end and reported no failure. */
bool child_succeeded(const struct child *child);

/* How it ended, to follow its name in a sentence: "did not finish within 2000 ms". */
struct quoted child_describe(const struct child *child);
