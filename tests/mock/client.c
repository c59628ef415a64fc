/* SPDX-License-Identifier: Apache-2.0 */
/* The undocumented symbols of srun and sbatch. A module of its own, so that they can be absent. */
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"

const char *const *opt; /* the command line */

bool slurm_option_isset(const char *const **options, const char *name);
char *slurm_option_get(const char *const **options, const char *name);
void slurm_xfree(void **memory);

static const char *find(const char *const *args, const char *name)
{
	const char *value = NULL;

	for (; args && *args; args++) {
		const char *rest = after_prefix(*args + 2, name);

		if (rest && (*rest == '=' || !*rest))
			value = *rest ? rest + 1 : name;
	}
	return value;
}

bool slurm_option_isset(const char *const **options, const char *name)
{
	return find(*options, name);
}

char *slurm_option_get(const char *const **options, const char *name)
{
	const char *value = find(*options, name);
	char *shown;

	if (!value)
		return strdup(streq(name, "nodes") ? "1-0" : "1");
	return asprintf(&shown, "%s%s", streq(name, "gres") ? "gres/" : "", value) < 0 ? NULL
										       : shown;
}

void slurm_xfree(void **memory)
{
	free(*memory);
	*memory = NULL;
}
