/* SPDX-License-Identifier: Apache-2.0 */
/* --train-diagnose: arms the hook, and says why a step hangs or which failure ended it. */
#pragma once

#include "subjects/subject.h"

extern const struct subject diagnose_subject;

/* The names of the step's files, which all its nodes see, are this and a suffix. */
#define DIAGNOSE_ENV_PREFIX "TRAINRIG_DIAGNOSE"
#define DIAGNOSE_FAILURES ".failures" /* a directory, with a file for each record */
#define DIAGNOSE_RECORD ".record"     /* ends the name of each such file */
#define DIAGNOSE_FLIGHT ".flight_"    /* PyTorch adds the rank */

/* The node's own directory of records. They are moved to the step's files only if a task fails. */
#define DIAGNOSE_ENV_LOCAL "TRAINRIG_DIAGNOSE_LOCAL"

/* LOCAL_TASK@NODE. A container may keep Slurm's own variables from the hook. */
#define DIAGNOSE_ENV_TASK "TRAINRIG_DIAGNOSE_TASK"

enum {
	RULE_DIAGNOSE_FIRST,
	RULE_DIAGNOSE_OTHERS,
	RULE_DIAGNOSE_HOST_MEMORY,
	RULE_DIAGNOSE_GPU_MEMORY,
	RULE_DIAGNOSE_FLIGHT,
	RULE_DIAGNOSE_STALL,
	RULE_DIAGNOSE_ALIKE,
	RULE_DIAGNOSE_TIMEOUT,
	RULE_DIAGNOSE_SURVIVORS,
	RULE_DIAGNOSE_STOPPED,
};

extern const struct rule diagnose_rules[];

struct stall_limit {
	uint64_t ms; /* 0 for off */
	bool cancels;
};

/* From --train-stall, or else the policy. */
struct stall_limit diagnose_stall_limit(const struct context *context);

/* By --train-diagnose, --train-stall or --train-profile. */
bool diagnose_is_asked(const struct facts *facts);

/* By --train-diagnose=no, which overrides the site and --train-profile. */
bool diagnose_is_declined(const struct facts *facts);

/* Whether the site turns it on for GPU jobs. */
bool diagnose_is_default(const struct settings *settings);
