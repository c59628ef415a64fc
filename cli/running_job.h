/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the steps of a running job, and asks their watchers. */
#pragma once

#include "model/progress.h"

#define RUNNING_STEPS_MAX 128

struct running_step {
	const char *name;   /* as squeue shows it */
	const char *prefix; /* of its files */
	struct roll roll;   /* the last answers */
};

/* Zero it to start and running_job_free() it to end. */
struct running_job {
	struct running_step steps[RUNNING_STEPS_MAX];
	size_t count;
	struct arena arena;
};

/*
 * Fills OUT with the steps of JOB[.STEP] and their ranks. DIR, unless NULL, is where their files
 * go. Returns EXIT_ACCEPTED if any rank has answered, or else EXIT_TROUBLE after saying why not.
 */
int running_job_find(const char *id, const char *dir, struct running_job *out);

/* Puts QUESTION to each of STEPS at once, and waits for the answers. Returns as above. */
int running_steps_ask(struct running_step *steps, size_t count, const char *question);

void running_job_free(struct running_job *job);
