/* SPDX-License-Identifier: Apache-2.0 */
/* Programs that a rehearsal replaces, in whichever directory they are. One program plays them all.
 */
#pragma once

#include "rehearsal/job.h"

#define STAND_IN_PROGRAM PKGLIBEXECDIR "/stand-in"

struct stand_in {
	const char *name;
	int (*run)(const struct job *job, int argc, char **argv); /* returns the exit status */
	enum { WHERE_INSTALLED, ON_EVERY_NODE, ON_GPU_NODES } presence;
};

/* Ends with a row of zeroes. */
extern const struct stand_in stand_ins[];

const struct stand_in *stand_in_find(const char *name);

int stand_in_srun(const struct job *job, int argc, char **argv);
