/* SPDX-License-Identifier: Apache-2.0 */
/* The ranks on one node, as its watcher follows them. plugin/python/trainrig/watch.py answers. */
#pragma once

#include "model/progress.h"
#include "watch/proc.h"

#define WATCHED_MAX 512

/* Its times are by the node's `now_ms`. */
struct watched {
	int fd; /* -1 once it has ended */
	pid_t pid;
	struct rank_state said;
	struct arena arena; /* of `said` */
	bool has_spoken, owes_answer, is_leaving;
	bool has_ranks_below; /* it has started them, and only waits for them */
	bool is_stopped, spins;
	uint64_t connected_ms, heard_ms, progress_ms, work_ms, sampled_ms;
	struct usage usage; /* at `sampled_ms`, if that is not 0 */
	uint64_t written, write_ms, write_steps;
	struct {
		uint64_t ms, steps;
	} pace_from[2]; /* the older of these is where its pace is measured from */
	uint64_t stepped_ms;
};

struct node_ranks {
	struct watched items[WATCHED_MAX];
	size_t count;
	const char *node;
	uint64_t tick_ms;
	uint64_t now_ms;       /* a clock that stands still while the job is suspended */
	uint64_t advanced_ms;  /* when a rank last took a step */
	uint64_t restarted_ms; /* when the latest rank to take a step had connected */
};

/* Takes a connection from LISTENER, if it is the same user's. */
void ranks_accept(struct node_ranks *ranks, int listener);

/* Reads what RANK has sent, which may be its end. */
void ranks_hear(struct node_ranks *ranks, struct watched *rank);

/* Asks each rank where it is. PROFILE, unless NULL, is "FIRST_STEP STEPS RANKS". */
void ranks_ask(struct node_ranks *ranks, const char *profile);

/* Looks from outside for signs of work. */
void ranks_observe(struct node_ranks *ranks);

/* False for a helper of a rank, which is no rank itself. Else fills OUT, with RANK's strings. */
bool ranks_state(const struct node_ranks *ranks, const struct watched *rank,
		 struct rank_state *out);
