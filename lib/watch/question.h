/* SPDX-License-Identifier: Apache-2.0 */
/*
 * How a step's nodes are asked, with no daemon and no port. A question is a directory inside the
 * step's PREFIX.failures, which only the job's owner can enter. Each node answers with a file in
 * it. Whoever asks removes it, so a healthy step has no such directory.
 */
#pragma once

#include "base/error.h"
#include "model/progress.h"

/* What the name of a question starts with. */
#define QUESTION "ask-"
#define QUESTION_ROLL QUESTION "roll"	     /* the watchers' own; whoever makes it is the judge */
#define QUESTION_LOOK QUESTION "look"	     /* each node is to say what it saw of its GPUs */
#define QUESTION_STATUS QUESTION "status-"   /* and an id */
#define QUESTION_PROFILE QUESTION "profile-" /* and "FIRST_STEP STEPS RANKS" */

/* Returns 0, or -1 with errno, which is EEXIST if the question is open already. */
int question_ask(const char *prefix, const char *name, struct error *error);

/* Adds the answers so far to OUT. */
void question_collect(const char *prefix, const char *name, struct roll *out);

size_t question_count_answers(const char *prefix, const char *name);

void question_withdraw(const char *prefix, const char *name);

/* Calls VISIT with the name of each entry of the step's directory. */
void question_list(const char *prefix, void (*visit)(const char *name, void *data), void *data);

bool question_is_answered(const char *prefix, const char *name, const char *node);
void question_answer(const char *prefix, const char *name, const char *node,
		     const struct text *records);
