/* SPDX-License-Identifier: Apache-2.0 */
/* Picks, from all the failures of a step, the one that the others followed. */
#pragma once

#include "model/exit_facts.h"

/* What a shell exits with if it can't run a command. */
enum { STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND };

#define WAITS_MAX 6

/* The ranks that gave up waiting at one line. */
struct wait {
	const struct failure *example;
	size_t count;
	char ranks[200];
};

struct cause {
	const struct failure *first;
	const struct failure *task; /* the end of its task */
	bool for_host_memory;	    /* the kernel killed it, or its data loader's worker */

	/* The other ranks, or the other tasks where no rank is known. */
	uint64_t others;
	uint64_t alike;	   /* that failed in the same way */
	uint64_t unlike;   /* that failed in another way of their own */
	uint64_t followed; /* that lost a peer */
	bool counts_ranks;

	struct wait waits[WAITS_MAX]; /* if no rank has an error of its own; the smallest first */
	size_t wait_count;
	bool was_cancelled; /* or ran out of time, so that nothing else here is set */
};

/* False if there is nothing to say: no task failed, or the step was cancelled. */
bool cause_find(const struct exit_facts *exit_facts, struct cause *out);

/* The signal that ended it, also as a shell or a launcher passes that on; else 0. */
unsigned failure_signal(const struct failure *failure);
