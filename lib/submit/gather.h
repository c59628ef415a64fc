/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Gathers the facts that are in a user's files, for the plugin and the command alike. Each file is
 * read by a child with a deadline, so that none is parsed inside Slurm or can stall it. The child
 * is HELPER, the trainrig command, and answers with a reading's records.
 */
#pragma once

#include "engine/evaluate.h"
#include "readers/script.h"

/* trainrig read-config FILE */
#define CONFIG_COMMAND "read-config"

/*
 * trainrig read-script FIELDS [NAME=VALUE]... -- WORD...
 *
 * FIELDS is a key=value list for script_job_fields. Each NAME is a resource of the request, or a
 * variable that trainrig exports.
 */
#define SCRIPT_COMMAND "read-script"
extern const struct field script_job_fields[];

/*
 * Spells "[NAME=VALUE]... -- WORD..." for that command or for the sandbox, after SPARE words that
 * the caller fills. Of EXPORTS, it takes those whose names start with PREFIX. NULL if memory ran
 * out.
 */
const char **gather_write_call(size_t spare, const struct request *request,
			       const struct env_changes *exports, const char *prefix,
			       const char *const *words, struct arena *arena);

/* Reads the same back from ARGV, which it changes. Returns the WORDs, or NULL if there is no "--".
 */
char **gather_read_call(char **argv, struct request *request, struct env_changes *exports);

/* Reads the job's --train-config files. A relative name is under its --chdir, if it has one. */
void gather_configs(const char *helper, struct facts *facts);

/* What a job will run. */
struct script_source {
	const struct request *request; /* as typed; a step's facts may have its job's */
	const char *const *words;      /* a script and its arguments, or a command; then NULL */
	bool is_command;
	bool complete; /* as in struct script_job */
};

/* Reads that, or the request's --wrap. Call it last, since a script may use what the rest gives. */
void gather_script(const char *helper, const struct policy *policy,
		   const struct script_source *source, struct facts *facts);
