/* SPDX-License-Identifier: Apache-2.0 */
/* The allocation that a rehearsal pretends, and the variables in which Slurm tells of it. */
#pragma once

#include "rehearsal/kit.h"
#include "slurm/request.h"

#define JOB_ID "1"

/* The stand-ins and the Python hook read it from KIT_JOB. */
struct job {
	uint64_t nodes, tasks;
	uint64_t gpus;		/* on each node */
	uint64_t gpus_per_task; /* 0 unless the job asks so */
	uint64_t cpus;		/* on each node */
	const char *node_list, *first_node;
	const char *partition; /* may be NULL */
	bool has_real_names;
	bool has_rendezvous;
	uint64_t world;
	unsigned cc; /* 0 if unknown */
};

extern const struct field job_fields[];

/* Outside the job: prints an EVENT_GUESS for each figure that the request and the site leave open.
 */
struct job job_allocate(const struct request *request, const struct sandbox_call *call,
			struct arena *arena);

/* Inside the job. */
struct job job_load(struct arena *arena);

/* Each of these changes the process's own environment. */
void set_variable(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);
void job_export_batch(const struct job *job, const struct request *request);
void job_export_gpus(const char *list_name, uint64_t count);
void job_export_spread(const char *name, uint64_t tasks, uint64_t nodes);
void job_export_rendezvous(const struct job *job, uint64_t tasks);

/* Applies an --export option, which may be NULL. Returns true if that keeps all the variables. */
bool job_export_only(const char *option, bool is_step);
