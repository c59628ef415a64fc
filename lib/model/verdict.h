/* SPDX-License-Identifier: Apache-2.0 */
/* What evaluate() makes of the facts. Front ends print it and act on it, and never change it. */
#pragma once

#include "base/env.h"
#include "model/findings.h"

enum mode { MODE_ENFORCE, MODE_WARN, MODE_AUDIT, MODE_OFF };

/* In that order, then NULL. */
extern const char *const mode_names[];

/* What the Python hook is to do in the job's tasks. The strings are NULL if that is nothing. */
struct hook_plan {
	bool profiles, diagnoses;
	bool is_asked;	   /* by the job, and not only by the site */
	const char *dir;   /* the directory that its files go in or under */
	bool dir_is_named; /* by the job, so it is made at the start; else it is the job's own */
	const char *stem;  /* a step's files are named by this, JOB.STEP and a suffix */
};

struct verdict {
	enum mode mode;
	const char *log; /* where the policy sends this job's records; it owns the string */
	struct findings findings; /* at their final levels, the worst first */
	struct text deferred;	  /* the ids of rules left to the node, with commas between */

	struct env_changes env; /* for the job's tasks */
	struct text details;	/* whole lines that explain `env` */
	struct hook_plan hook;

	bool has_layout;
	uint64_t world;			/* of the whole job, as its tasks are told; 0 if unknown */
	uint64_t figures[FIGURE_COUNT]; /* of that layout, with all that follows from it */
	uint64_t parameters;		/* of the declared model; 0 if unknown */
	bool has_floor;
	uint64_t floor; /* the bytes that some GPU must hold */
	bool gpus_known;
	uint64_t gpus;
};

bool verdict_refuses(const struct verdict *verdict);

/* "ok", "warn" or "refuse", for a verdict whose worst finding has this level. */
const char *verdict_name(enum level worst);

/* Adds the rule's id to LIST after a comma, unless it is there. */
void rule_list_add(struct text *list, const struct rule *rule);

void verdict_free(struct verdict *verdict);
