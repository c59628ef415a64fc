/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What travels with a job in its environment, from the client to the nodes and on to inner steps.
 * All of it is the user's to change, so nothing that protects the site may rest on it.
 */
#pragma once

#include "base/env.h"
#include "model/facts.h"

/* Slurm puts this before what a plugin passes on, and keeps it under --export=NONE. */
#define JOB_ENV_PREFIX "SLURM_SPANK_"
#define JOB_ENV_OPTION JOB_ENV_PREFIX "_SLURM_SPANK_OPTION_trainrig_"
#define JOB_ENV_REQUEST JOB_ENV_PREFIX "TRAINRIG_SHAPE"
#define JOB_ENV_CONFIG JOB_ENV_PREFIX "TRAINRIG_CONFIG"
#define JOB_ENV_GPU_FEATURES JOB_ENV_PREFIX "TRAINRIG_GPU_FEATURES"
#define JOB_ENV_SHOWN JOB_ENV_PREFIX "TRAINRIG_TOLD" /* the warnings that the user has seen */

/* The lines that sbatch printed, with tabs between them, to be repeated in the job's log. */
#define JOB_ENV_WARNINGS JOB_ENV_PREFIX "TRAINRIG_WARNINGS"

/* The variable in which Slurm itself passes an option on. */
struct quoted job_env_option_name(const char *option);

/* Adds the options in ENV that OPTIONS doesn't have yet. */
void job_env_read_options(char *const *env, struct options *options);

/* Adds what was read at submit: the GPU features, and the figures of --train-config files. */
void job_env_read_config(char *const *env, struct facts *facts);

/* Sets the GPU features, and for a job that has options its request and config figures. */
void job_env_write(const struct facts *facts, struct env_changes *out);

/* For a new job submitted from inside another: unsets what trainrig gave that one. */
void job_env_clear(char *const *env, struct env_changes *out);
