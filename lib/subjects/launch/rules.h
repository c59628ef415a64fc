/* SPDX-License-Identifier: Apache-2.0 */
/* What the files of this subject share. */
#pragma once

#include <inttypes.h>

#include "subjects/launch/launch.h"

#define N "%" PRIu64

/* Rows of launch_rules[]. */
enum {
	RULE_LAUNCHER,
	RULE_NODES,
	RULE_PROCESSES,
	RULE_NODE_RANK,
	RULE_TASKS,
	RULE_LIMIT,
	RULE_UNREAD,
	RULE_MASTER,
	RULE_STANDALONE,
	RULE_DEVICES,
	RULE_OPTION,
	RULE_DEEPSPEED,
	RULE_GENERATIONS,
	RULE_PYTORCH,
	RULE_SYNTAX,
	RULE_CONTINUATION,
	RULE_DIRECTIVE,
	RULE_LINE_ENDS,
	RULE_MISSPELT,
	RULE_MISSING,
	RULE_BROKEN_FILE,
	RULE_PYTHONPATH,
	RULE_REJECTED,
	RULE_ARGUMENTS,
	RULE_NOT_EXECUTABLE,
	RULE_EXIT,
	RULE_ARRAY,
	RULE_NO_WAIT,
	RULE_LATE_TRAP,
	RULE_IDLE_NODES,
	RULE_IDLE_GPUS,
	RULE_IDLE_TASKS,
	RULE_TIME_LIMIT
};

extern const struct rule launch_rules[];

static inline bool has(const struct launch *launch, enum launch_option option)
{
	return value_is_stated(&launch->given[option]);
}

/* ranks.c: the nodes and ranks that a launcher is told of, against the step's. */
void check_ranks(const struct command *command, struct findings *out);

/* The same for Lightning, which has no launcher. */
void check_tasks(const struct command *command, struct findings *out);

/* idle.c: launches that hang, or leave some of the allocation idle. */
void check_hangs(const struct command *command, struct findings *out);
void advise_on_idling(const struct command *command, struct findings *out);

/* trainer.c: a trainer's settings against each other. */
void check_trainer(const struct command *command, struct findings *out);

/* pytorch.c */
void check_pytorch(const struct context *context, const struct command *command,
		   struct findings *out);
