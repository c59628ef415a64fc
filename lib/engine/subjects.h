/* SPDX-License-Identifier: Apache-2.0 */
/* The list of subjects, and all their options, policy keys and rules in its order. */
#pragma once

#include "subjects/subject.h"

/* Ends with NULL. */
extern const struct subject *const subjects[];

/* Each gives the one at INDEX, or NULL past the last. */
const struct option_row *option_at(size_t index);
const struct policy_key *key_at(size_t index);
const struct rule *rule_at(size_t index);

/* For policy_open(). */
extern const struct policy_schema policy_schema;

/* Undoes all that trainrig exported into ENV, but for the layout, which steps inherit. */
void subjects_unexport(char *const *env, struct env_changes *out);
