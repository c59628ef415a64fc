/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The process that watches one step on one node, as the step's user. A rank's own thread could not
 * report that it is stopped or that the GIL is held, which is why there is a process at all.
 */
#pragma once

#include <signal.h>

#include "policy/policy.h"
#include "subjects/diagnose/diagnose.h"

/* Memory that the watcher shares with slurmstepd, so that it outlasts a SIGKILL of the step. */
struct last_seen {
	volatile sig_atomic_t is_cancelled; /* Slurm has sent the step SIGTERM */
	volatile uint64_t cancelled_ms;	    /* when, by the node's clock */
	char records[60000];		    /* of the node's ranks; it may lack its NUL */
};

struct watcher_config {
	const struct facts *job; /* at STAGE_EXIT */
	const struct policy *policy;
	struct stall_limit limit;
	unsigned nodes; /* of the step */
	bool denies_profile;
	const char *shared_prefix; /* NULL if the nodes can't reach each other's files */
	const char *local_prefix;
	const char *cancel_id; /* for scancel; NULL if this step is never cancelled */
	const char *slurm_conf, *path;
	int listener; /* for the ranks */
	int control;  /* the watcher echoes each byte, and ends with the stream */
	struct last_seen *last_seen;
	void (*look_at_node)(struct text *out); /* adds lines on its GPUs; may be NULL */
};

/* Returns a socket on which the hook finds the watcher of the node's RECORDS, or -1. */
int watcher_listen(const char *records);

/* Speaks on standard error. It returns when `control` is closed. */
void watcher_run(const struct watcher_config *config);
