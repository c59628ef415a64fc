/* SPDX-License-Identifier: Apache-2.0 */
/* PyTorch's allocator settings: checking them, and merging the site's with the user's. */
#pragma once

#include "subjects/subject.h"

extern const struct subject alloc_subject;
extern const struct rule alloc_rules[];

struct alloc_request {
	const char *option;			/* --train-alloc, or NULL */
	const char *site_default, *site_locked; /* or NULL */
	bool check_inherited;			/* the job has some --train-* option */
	char *const *env;			/* the submitter's, or the step's */
};

/*
 * Judges the option and the inherited variables, and adds the merged settings to CHANGES. Those
 * include two variables, TRAINRIG_ALLOC_EXPORTED and TRAINRIG_ALLOC_USER, which must travel with
 * the others: by them a later call, for a step or job inside this one, takes this export back.
 *
 * A faulty option or site value is left out of the merge. A faulty variable stops the merge, and
 * stays as it is. DETAILS, unless NULL, gets whole lines that say where each key came from.
 */
void alloc_evaluate(const struct alloc_request *request, struct findings *out,
		    struct env_changes *changes, struct text *details);

/* Undoes an enclosing step's export in ENV, which leaves the user's own values. */
void alloc_unexport(char *const *env, struct env_changes *changes);

/* True if the job or a lock demands the task's settings, so that they replace a container's. */
bool alloc_beats_image(const struct context *context);

/* For the policy's two keys: fails on what --train-alloc would refuse. `none` means empty. */
int alloc_validate(const char *settings, struct error *error);

/* Warns about the value of an allocator variable. Ignores any other NAME. */
void alloc_check_variable(const char *name, const char *value, struct findings *out);

/* Rows of alloc_rules[]. */
enum alloc_rule {
	ALLOC_RULE_SYNTAX,
	ALLOC_RULE_KEY,
	ALLOC_RULE_VALUE,
	ALLOC_RULE_MISREAD,
	ALLOC_RULE_SIZE,
	ALLOC_RULE_FORM,
	ALLOC_RULE_UNKNOWN,
	ALLOC_RULE_VERSION,
	ALLOC_RULE_USELESS,
	ALLOC_RULE_HIDDEN,
	ALLOC_RULE_LOCKED,
	ALLOC_RULE_CONFLICT,
	ALLOC_RULE_UNAPPLIED,
	ALLOC_RULE_COUNT
};

#define ALLOC_RULE(name) (&alloc_rules[ALLOC_RULE_##name])
