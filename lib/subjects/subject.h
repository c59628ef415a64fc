/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A subject is a folder of rules about one thing, and one row in engine/subjects.c. Its functions
 * are pure: they open no file, start no process and print nothing.
 */
#pragma once

#include "model/facts.h"
#include "policy/policy.h"
#include "slurm/job_size.h"

/* What a subject is given. */
struct context {
	const struct facts *facts;
	const struct policy *policy; /* may be NULL */
	const struct settings *settings;
	struct job_size size; /* what the request proves */
};

/* Any member but `stages` may be NULL. */
struct subject {
	unsigned stages; /* at which it is asked */
	const struct rule *rules;
	const struct option_row *options;
	const struct policy_key *keys;

	/*
	 * Adds findings at their default levels, deferred rules, and what the job's tasks get. OUT
	 * has what the subjects before it have added.
	 */
	void (*check)(const struct context *context, struct verdict *out);

	/* Adds fixes to the findings that still refuse once the site has had its say. */
	void (*fix)(const struct context *context, struct findings *findings);

	/* Undoes what it exported into ENV, for a job or step that starts from there. */
	void (*unexport)(char *const *env, struct env_changes *out);
};

/* Fails on a value that is too long, holds a control character or is not one that ROW takes. */
int option_validate(const struct option_row *row, const char *value, struct error *error);

/* The value of the option in ROW; NULL if it is absent or malformed. */
const char *option_value(const struct context *context, const struct option_row *row);

/* The basis for a finding about what the script has at PLACE. */
struct basis script_basis(const struct context *context, struct place place);

/* The same for COMMAND. What rests on a guess never refuses. */
struct basis command_basis(const struct context *context, const struct command *command);

/* Why a finding about the job's size can only warn, or NULL. */
const char *size_caveat(const struct context *context);
