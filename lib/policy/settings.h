/* SPDX-License-Identifier: Apache-2.0 */
/* Policy keys, and the values that hold for one job. Each subject defines its own keys. */
#pragma once

#include "base/field.h"
#include "model/verdict.h"

/* One row of a table of keys, which ends with a row of zeroes. */
struct policy_key {
	struct field field;   /* its name, and its place in the table's own struct */
	const char *fallback; /* the default, as a policy would spell it. An empty value is unset */
	int (*validate)(const char *value, struct error *error); /* at load only; may be NULL */
	bool site_only; /* needed before a job's scopes are known */
};

#define POLICY_KEYS_MAX 48

/* The policy as it holds for one job. Its strings are the policy's, and NULL where unset. */
struct settings {
	/* The keys of no one subject. */
	enum mode mode;
	const char *refuse, *warn, *ignore;
	bool allow_ignore;
	const char *default_partition;
	uint64_t gpus_per_node;
	bool read_scripts, admin_comment;
	const char *log, *state_dir;
	bool broken; /* these are the defaults, in place of a policy that can't be used */

	/* Every key that the policy sets for this job. */
	struct setting {
		const struct policy_key *key;
		const char *value;
		size_t scope; /* its position in the file */
	} given[POLICY_KEYS_MAX];
	size_t count;
};

/* The table for struct settings itself. */
extern const struct policy_key core_keys[];

/* Fills OBJECT, the zeroed struct that the table KEYS describes. */
void settings_read(const struct settings *settings, const struct policy_key *keys, void *object);

/* Fails with what was expected. */
int policy_key_validate(const struct policy_key *key, const char *value, struct error *error);
