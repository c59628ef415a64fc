/* SPDX-License-Identifier: Apache-2.0 */
/* A job as sbatch would be given it: on the command line, in SBATCH_* and in #SBATCH lines. */
#pragma once

#include <getopt.h>

#include "model/facts.h"
#include "policy/policy.h"

/* getopt_long() returns these and above for resources and --train-* options. */
#define REQUEST_OPTION_FIRST 0x100

#define REQUEST_EXTRAS_MAX 8
#define REQUEST_OTHERS_MAX 192

struct job_args {
	struct option
		options[RESOURCE_COUNT + REQUEST_OTHERS_MAX + OPTIONS_MAX + REQUEST_EXTRAS_MAX + 1];
};

/* Starts on a new list of words. EXTRAS, which may be NULL, are the subcommand's own options. */
void job_args_init(struct job_args *parser, const struct option *extras);

/*
 * Like getopt_long(), but stores resources and --train-* options in JOB, skips sbatch's other
 * options, and goes on. Returns the value of one of the extras, 1 for a word that is no option (in
 * optarg), -1 at the end or at "--", or '?' once it has printed what is wrong.
 */
int job_args_next(struct job_args *parser, int argc, char **argv, struct facts *job);

/* Stores the VALUE of --gpu-memory in JOB. Returns -1 once it has printed what is wrong. */
int job_args_gpu_memory(const char *value, struct facts *job);

/* Prints the help for the resources and the --train-* options. */
void job_args_print_help(void);

#define REQUEST_COMPONENTS_MAX 128

/*
 * The job that sbatch would make of SCRIPT (or NULL), the environment and TYPED: one in COMPONENTS,
 * or several if it is heterogeneous. Returns how many, for facts_free(), or 0 after printing why
 * not.
 */
size_t job_args_assemble(const struct facts *typed, const char *script,
			 struct facts components[static REQUEST_COMPONENTS_MAX]);

/* Makes the COMPONENTS this user's, submitted from WORKDIR, and reads their --train-config files.
 */
void job_args_gather(const struct policy *site, const char *workdir, struct facts *components,
		     size_t count);
