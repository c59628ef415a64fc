/* SPDX-License-Identifier: Apache-2.0 */
/* Where a command runs: the nodes, tasks and GPUs of a batch script or of an srun in it. */
#pragma once

#include "readers/arguments.h"
#include "slurm/request.h"

/*
 * What a bare srun gets from REQUEST. Unless the request is COMPLETE, one that gives no size leaves
 * the nodes unknown: scripts often count on sbatch's command line for that.
 */
struct step step_of_request(const struct request *request, uint64_t site_per_node, bool complete);

struct srun {
	struct step step;
	struct words command;
	const char *exports;   /* the NAME=value list after --export=ALL, or NULL */
	const char *directory; /* by --chdir, or NULL */
	bool changes_environment, contains, has_unknown_option;
};

struct command_context;

struct srun srun_read(const struct command_context *context, struct words args);

/* True if WORD, given to srun, would change the step. */
bool srun_knows(const char *word);

/* The text of a variable. */
struct step_value {
	char text[64];
};

/* What Slurm sets NAME, one of its own variables, to in STEP. A hole where that isn't proven. */
struct step_value step_variable(const struct request *request, const struct step *job,
				const struct step *step, const char *name);
