/* SPDX-License-Identifier: Apache-2.0 */
/* Gathers a rehearsal's facts from the sandbox program, for the plugin and the command alike. */
#pragma once

#include "submit/gather.h"

struct rehearsal_wish {
	const char *const
		*words;	     /* the script and its arguments, then NULL; just NULL for --wrap */
	uint64_t timeout_ms; /* 0 for the policy's */
	bool asks_slurm;     /* there is a controller to ask for the names of its nodes */
	bool is_verbose;     /* the job's output goes to stderr */
};

/*
 * Rehearses the job, with progress on stderr if that is a terminal. This fills `rehearsal` in FACTS
 * with at least one event, and adds what the launchers really got to its `script`. So call it
 * after gather_script(), whose HELPER it takes.
 */
void gather_rehearsal(const char *helper, const struct policy *policy,
		      const struct rehearsal_wish *wish, struct facts *facts);

/* Rehearses a script that does nothing. Returns 0, or -1 with what this machine lacks in ERROR. */
int rehearsal_probe(struct error *error);
