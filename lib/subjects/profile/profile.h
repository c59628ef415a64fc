/* SPDX-License-Identifier: Apache-2.0 */
/* Judges the --train-profile options, and arms the Python hook through the environment. */
#pragma once

#include "subjects/subject.h"

extern const struct subject profile_subject;

#define OPTION_PROFILE "train-profile"

#define PROFILE_ENV_SCHEDULE "TRAINRIG_PROFILE"
#define PROFILE_ENV_RANKS "TRAINRIG_PROFILE_RANKS"

enum {
	RULE_PROFILE_DENIED,
	RULE_PROFILE_RANKS,
	RULE_PROFILE_WARMUP,
	RULE_PROFILE_DISK,
	RULE_PROFILE_UNUSED,
};

extern const struct rule profile_rules[];

/* Each returns 0, or -1 with what was expected in ERROR. The caller names option and value. */
int profile_validate_schedule(const char *value, struct error *error);
int profile_validate_ranks(const char *value, struct error *error);

struct profile_request {
	const char *schedule, *ranks; /* the two options, NULL if absent */
	const char *dir;	      /* where the traces go */
	uint64_t world;		      /* 0 if unknown */
	bool partial;		      /* the world may be only a part of the job's */
	bool denied;		      /* the policy says profile = deny */
	bool has_unused_dir;	      /* --train-profile-dir, which no diagnosis uses either */
};

bool profile_is_denied(const struct settings *settings);

/* True if the job has a schedule that the site allows. */
bool profile_is_granted(const struct context *context);

/*
 * Adds findings to OUT, the tasks' variables to CHANGES, and whole lines that show the schedule to
 * DETAILS, which may be NULL. Returns false, and arms no profiler, for a request that is absent,
 * denied or malformed. Malformed values get no finding here: the validators above report them.
 */
bool profile_evaluate(const struct profile_request *request, struct findings *out,
		      struct env_changes *changes, struct text *details);
