/* SPDX-License-Identifier: Apache-2.0 */
/* How far the ranks of a running step have got, and where each of them is. */
#pragma once

#include "base/arena.h"
#include "base/field.h"

/* What a rank's main thread is in, by its stack. */
enum activity {
	ACTIVITY_OTHER,
	ACTIVITY_COLLECTIVE,
	ACTIVITY_RENDEZVOUS,
	ACTIVITY_LOADER,
	ACTIVITY_COMPILING,
	ACTIVITY_SAVING, /* or loading */
	ACTIVITY_HELPER, /* it waits for a thread or a child */
	ACTIVITY_DEBUGGER,
};

enum condition {
	CONDITION_ANSWERS,
	CONDITION_SILENT, /* native code holds the GIL, so the hook's thread can't run */
	CONDITION_STOPPED,
	CONDITION_EXITING,
	CONDITION_ENDED,
};

/* The hook writes most of it, so any string may be NULL, or hold anything. */
struct rank_state {
	/* From the rank. */
	unsigned rank, world; /* the world is 0 if unknown */
	bool is_launcher;
	bool is_child;	 /* of a Python of the same rank */
	bool has_joined; /* a process group */
	uint64_t steps;	 /* that it has finished */
	uint64_t collectives;
	const char *groups;  /* NAME:OPERATIONS:TIMEOUT_MS of each, with commas between */
	uint64_t timeout_ms; /* the shortest of those */
	enum activity activity;
	const char *call; /* the collective that it is in, or "backward" */
	bool moves;	  /* its stack changes more than that of a loop that polls */
	const char *master;
	const char *python;
	const char *error;  /* the exception that has ended its program */
	const char *traces; /* where they go, if it has just agreed to a profile */
	const char *file, *function;
	unsigned line;

	/* From its node's watcher. Times leave out any suspension. */
	const char *node;
	unsigned pid;
	enum condition condition;
	bool spins;
	uint64_t idle_ms;  /* since its last step or collective */
	uint64_t quiet_ms; /* since that, or any other sign of work */
	uint64_t step_us;  /* its pace; 0 if unknown */
	bool has_written;  /* a large file */
	uint64_t write_age_ms, write_steps;
};

/* What a node's answer starts with. */
struct node_state {
	unsigned nodes; /* of the step */
	bool denies_profile;
	uint64_t limit_ms; /* for a stall; 0 if it has none */
};

#define RANK_RECORD "rank"
#define NODE_RECORD "node"
extern const struct field rank_fields[], node_fields[];

/* The answers of a step's nodes. Zero it to start and roll_free() it to end. */
struct roll {
	struct rank_state *ranks;
	size_t count, room;
	unsigned nodes, answers;
	bool denies_profile;
	uint64_t limit_ms; /* as the nodes give it */
	uint64_t stall_ms; /* the limit to judge by; 0 if nobody asks whether it hangs */
	struct arena arena;
};

/* Adds the records of nodes and ranks that are among RECORDS. */
void roll_add(struct roll *roll, const char *records);

void roll_free(struct roll *roll);

/* False for a Python that has only imported PyTorch, such as an idle server or a helper. */
bool rank_trains(const struct rank_state *rank);

/* True once it has been idle for so much of TIMEOUT_MS that its owner must be warned now. */
bool rank_nears_timeout(const struct rank_state *rank, uint64_t timeout_ms);
