/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Runs a job in namespaces of its own, with the view as its root. There are three processes: the
 * caller serves the view from outside, the init inside watches the limits, and the job is its
 * child. When either of the first two ends, however it does, the kernel ends the job.
 */
#pragma once

#include "rehearsal/kit.h"
#include "rehearsal/tree.h"

struct sandbox {
	const struct sandbox_call *call;
	struct node *root;
	const char *hostname;
	void (*start)(void *job); /* becomes the job, once it has no privilege left */
	void *job;
};

/* Prints the events. If any part of the sandbox can't be made, the one event is EVENT_TROUBLE. */
void sandbox_run(const struct sandbox *sandbox);

/* The init's work: forwards the events of JOB, which writes to OUTPUT, and exits after the last. */
_Noreturn void sandbox_watch(const struct sandbox_call *call, pid_t job, int output);
