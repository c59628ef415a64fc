/* SPDX-License-Identifier: Apache-2.0 */
/* Sorts a step's ranks into groups that do the same at the same line. */
#pragma once

#include "model/progress.h"

/* In the order in which they are shown: the likeliest cause of a hang comes first. */
enum standing {
	STANDING_ENDED,
	STANDING_STOPPED,
	STANDING_HOLDS_GIL,
	STANDING_STUCK,
	STANDING_EXITING,
	STANDING_WORKS,
	STANDING_WAITS, /* in a collective or the rendezvous */
	STANDING_ADVANCES,
};

/* "ended", "stopped" and so on, for JSON. */
extern const char *const standing_names[];

struct member {
	const struct rank_state *state;
	enum standing standing;
	uint64_t timeout_ms; /* of the collective that it waits in; 0 if unknown */
};

struct group {
	const struct member *members; /* by rank */
	size_t count;
};

struct groups {
	struct group *items; /* by standing, and within one the smallest first */
	size_t count;
	struct member *members;
	size_t member_count;
	size_t with[STANDING_ADVANCES + 1]; /* how many ranks have each standing */
	bool has_limit;			    /* the standings are by a stall's limit */
	bool are_launchers;		    /* no rank has started */
	struct text absent;		    /* the ranks of the world that nobody reports */
	size_t absent_count;

	/* Of the rank that is furthest; the write is the latest of any rank. */
	uint64_t steps, step_us;
	uint64_t idle_ms; /* the least of any rank */
	const struct rank_state *writer;
};

/* OUT points into ROLL. It has no groups if memory ran out. */
void groups_make(const struct roll *roll, struct groups *out);
void groups_free(struct groups *groups);

/* A list such as 0-40,42, which is built from rising numbers. Zero it to start. */
struct rank_list {
	uint64_t low, high, runs, count;
};

void rank_list_add(struct rank_list *list, uint64_t low, uint64_t high, struct text *out);
void rank_list_end(struct rank_list *list, struct text *out);
