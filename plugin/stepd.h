/* SPDX-License-Identifier: Apache-2.0 */
/* What the step's check in slurmstepd hands on to its tasks. */
#pragma once

#include <slurm/spank.h>

#include "engine/evaluate.h"
#include "node/directory.h"
#include "node/job_record.h"
#include "plugin/plugin.h"

/* What slurmstepd works out once, and each task that it forks finds in its copy of memory. */
struct stepd {
	bool begun, judged;

	bool is_script; /* the batch script or salloc's shell, not a step of tasks */
	struct policy policy;
	struct job_record record;
	bool has_record;
	struct facts job;
	struct gpu_report *own_report; /* or NULL */
	struct env_changes passed_on;  /* for the steps that it will start */
	char *first_node;
	bool exports_foreign_names; /* such as PYTHONPATH, which a script may set or read too */
	struct hook_plan hook;
	struct directory_probe hook_dir; /* as it is outside any container; zeroes if unknown */
	bool comments;			 /* the policy's admin_comment */
	struct findings to_account;	 /* the refusal, until the controller has it */
	bool refused;
	bool refused_by_this_node; /* for a reason that the step's other nodes don't know */

	/* For when a task fails. */
	time_t began;
	const char *shared_prefix; /* of the step's files; NULL if the step is not diagnosed */
	const char *local_prefix;  /* of the node's own records; NULL if it has no place for them */
	struct error unshared;	   /* why the records stay on this node; else empty */
	uint32_t tasks_ended;
	bool has_failure;
	struct text successes;	/* the records of the tasks that have ended well */
	const char *kernel_log; /* NULL if nothing will be looked for in it */
	uint64_t log_mark;	/* of that, before the tasks started */
	bool looked_back;
};

extern struct stepd this_step;

/* The environment that the tasks will get, or NULL. Valid until it is changed. */
char **step_env(spank_t spank);

/* For slurm_spank_exit: removes the records of errors that the step survived. */
void step_remove_records(spank_t spank, const struct plugin_args *args);

/* For a step that is diagnosed, in user_init: opens what the watcher will need. */
void watch_prepare(spank_t spank, const struct plugin_args *args, const struct context *context);

/* Once the tasks are forked: leaves that to them. */
void watch_hand_over(void);

/*
 * For the node's first task to fail, which has ended at END: adds the records of where the node's
 * ranks last were. Returns true if Slurm has told the step to stop.
 */
bool watch_describe(const struct failure *end, struct text *records);

void watch_stop(void);

/* Sends whole lines to the tasks' stderr, from user_init or task_exit. */
void step_say(const struct text *lines);

/*
 * Ends the step on its other nodes, whose ranks would wait for this node's for ever. For
 * slurm_spank_exit in slurmstepd, once this node's tasks have printed the refusal and failed.
 */
void abort_step(spank_t spank);
