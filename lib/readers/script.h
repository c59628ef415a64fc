/* SPDX-License-Identifier: Apache-2.0 */
/* Reads what a job script or an srun command line would start. Nothing is ever run. */
#pragma once

#include "base/env.h"
#include "model/resources.h"
#include "model/script_facts.h"

/* What the reader must know of the job. */
struct script_job {
	const char *name; /* of the script, for places. It must outlive the reading */
	struct request request;
	bool complete;		/* Slurm has merged all of the job's options into the request */
	bool is_command;	/* the words are what srun runs, and no script */
	bool is_step;		/* an srun inside a job */
	bool has_world;		/* by --train-world */
	uint64_t site_per_node; /* the policy's gpus_per_node */
	const char *workdir; /* where it is submitted; NULL keeps the reader from relative paths */
	char *const *env;    /* the submitter's */
	struct env_changes exports; /* what trainrig adds to that */
};

/* ARGS ends with NULL, or is NULL. Scripts and configs that a command names are opened. */
void script_read(const struct script_job *job, struct span text, const char *const *args,
		 struct script_facts *out);

/* The same for the file at PATH. If that is missing or a pipe, sbatch will say so itself. */
void script_read_file(const struct script_job *job, const char *path, const char *const *args,
		      struct script_facts *out);

/* COMMAND is what an srun with the job's request is given, and ends with NULL. */
void script_read_command(const struct script_job *job, const char *const *command,
			 struct script_facts *out);
