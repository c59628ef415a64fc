/* SPDX-License-Identifier: Apache-2.0 */
/* A job as sbatch would be given it: on the command line, in SBATCH_* and in #SBATCH lines. */
#ifndef TRAINRIG_CLI_REQUEST_H
#define TRAINRIG_CLI_REQUEST_H

#include <getopt.h>

#include "job/job.h"

/* getopt_long() returns these and above for resources and --train-* options. */
#define REQUEST_OPTION_FIRST 0x100

#define REQUEST_EXTRAS_MAX 8

struct request_parser {
	struct option options[RESOURCE_COUNT + 1 + OPTION_COUNT + REQUEST_EXTRAS_MAX + 1];
};

/* Starts on a new list of words. EXTRAS, which may be NULL, are the subcommand's own options. */
void request_parser_init(struct request_parser *parser, const struct option *extras);

/*
 * Like getopt_long(), but stores resources and --train-* options in JOB and goes on. Returns the
 * value of one of the extras, 1 for a word that is no option (in optarg), -1 at the end or at "--",
 * or '?' once it has printed what is wrong.
 */
int request_next(struct request_parser *parser, int argc, char **argv, struct job *job);

/* Prints the help for the resources and the --train-* options. */
void request_print_help(void);

#define REQUEST_COMPONENTS_MAX 128

/*
 * The job that sbatch would make of SCRIPT (or NULL), the environment and TYPED: one in COMPONENTS,
 * or several if it is heterogeneous. Returns how many, for job_free(), or 0 after printing why not.
 */
size_t request_assemble(const struct job *typed, const char *script,
			struct job components[static REQUEST_COMPONENTS_MAX]);

#endif
