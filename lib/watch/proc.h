/* SPDX-License-Identifier: Apache-2.0 */
/* What /proc shows of a rank from outside, without disturbing it. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

struct process {
	pid_t pid, parent;
	char state;	       /* as in ps; 0 if it is gone */
	uint64_t cpu_ms;       /* of all its threads */
	uint64_t child_cpu_ms; /* of the children that it has waited for */
	uint64_t resident;     /* in bytes */
};

struct process proc_read(pid_t pid);

/* Every process of the node, by id. The caller frees `items`. */
struct process_table {
	struct process *items;
	size_t count;
};

struct process_table proc_list(void);

/* Running totals. The helpers are its descendants and its other threads. */
struct usage {
	uint64_t main_cpu_ms, thread_cpu_ms, child_cpu_ms;
	uint64_t main_bytes, all_bytes; /* read and written, by any means */
	uint64_t resident;
	bool waits_for_child;
};

struct usage proc_usage(pid_t pid, const struct process_table *table);

/* The bytes that it has sent towards a disk. */
uint64_t proc_written(pid_t pid);
