/* SPDX-License-Identifier: Apache-2.0 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "rehearsal/stand_in.h"

int main(int argc, char **argv)
{
	static struct arena arena;
	char self[PATH_MAX];
	const struct stand_in *stand_in =
		realpath("/proc/self/exe", self) ? stand_in_find(basename(self)) : NULL;
	struct job job;

	if (!stand_in || access(KIT_JOB, R_OK) < 0) {
		fputs("This program is part of 'trainrig rehearse', and runs only there.\n",
		      stderr);
		return 2;
	}
	job = job_load(&arena);
	return stand_in->run(&job, argc, argv);
}
