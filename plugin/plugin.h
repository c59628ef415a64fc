/* SPDX-License-Identifier: Apache-2.0 */
/* What SPANK's entry points call in each of Slurm's processes. */
#pragma once

#include <slurm/spank.h>

#include "model/options.h"

/* The words after the plugin's path in plugstack.conf. */
struct plugin_args {
	const char *policy; /* NULL for the default path */
	const char *helper; /* the trainrig command */
};

/* In srun, sbatch and salloc: before their options are read, and after. -1 refuses the job. */
int submit_begin(void);
void submit_note_option(const char *name, const char *value);
int submit_judge(spank_t spank, const struct plugin_args *args, const struct options *typed);

/* In srun: when its step has an id, and when that has ended. */
void srun_note_step(spank_t spank);
void srun_end(const struct plugin_args *args);

/* In slurmstepd, in this order. None can fail, since a failure there would drain the node. */
void step_begin(spank_t spank, const struct plugin_args *args, const struct options *typed);
void step_judge(spank_t spank, const struct plugin_args *args);
void step_resume_as_root(void);	 /* while the tasks wait to start */
void task_begin(spank_t spank);	 /* in the task's own process, which a refusal ends */
void watch_start(spank_t spank); /* there too */
void task_end(spank_t spank, const struct plugin_args *args); /* as root */
void step_end(spank_t spank, const struct plugin_args *args);
