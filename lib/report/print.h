/* SPDX-License-Identifier: Apache-2.0 */
/* Turns a verdict into the lines that a user is shown, or into JSON. */
#pragma once

#include "base/json.h"
#include "model/verdict.h"

/* Adds a line for each finding, then one for each fix. They all start with "trainrig: ". */
void print_verdict(const struct verdict *verdict, struct text *out);

/* The owner of a job that is being submitted or started. */
struct audience {
	char *const *env; /* the job's, which lists the warnings that were already shown */
	struct env_changes *changes; /* gets the new list; may be NULL */
	bool node_only;		     /* someone else reports what is not about this node */
};

/*
 * Like print_verdict(), but leaves out what the audience knows, and under audit all but refusals.
 * Returns true if any finding is news, printed or not.
 */
bool print_unseen(const struct verdict *verdict, const struct audience *audience, struct text *out);

/* Adds the array "findings". */
void print_json_findings(const struct findings *findings, struct json *json);

/* Adds the members of `trainrig check --json`. */
void print_json(const struct verdict *verdict, struct json *json);

/* Adds "dp 2, 128 accumulation steps", or as much of it as is not 0, after a comma if need be. */
void print_batch(uint64_t dp, uint64_t grad_accum, struct text *out);
