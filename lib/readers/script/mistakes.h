/* SPDX-License-Identifier: Apache-2.0 */
/* Mistakes in a script's text, which bash and sbatch take without a word until the job runs. */
#pragma once

#include "readers/script/walk.h"

/* Notes #SBATCH lines that come too late, and logs that Slurm could not open. */
void mistakes_in_header(struct script_state *state);

/* For each command of the script, before it is walked. */
void mistakes_in_command(const struct command_context *context);

/* For each that starts a step, a launcher or Python. */
void mistakes_in_work(const struct command_context *context);

/* For a script that was read to its end. */
void mistakes_at_end(struct script_state *state);

/* unset.c. For each use of NAME, which neither the script nor the submitter sets. */
void unset_note_use(const struct command_context *context, const char *name);

/* For the next command, which tells whether that use does harm. */
void unset_report(const struct command_context *context);

/* As shell_client's indexes(). */
void unset_check_element(const struct command_context *context, struct span array,
			 struct span subscript, size_t length);
