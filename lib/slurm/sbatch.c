/* SPDX-License-Identifier: Apache-2.0 */
#include "slurm/sbatch.h"

#define VALUED_LETTERS "AaBbCcDdeFGiJLMmNnopqStwx"

/* clang-format off */
const char *const sbatch_valued_options[] = {
	"acctg-freq", "autocomplete", "batch", "bb", "bbf", "begin", "cluster",
	"cluster-constraint", "clusters", "comment", "container-id", "context", "core-spec",
	"cores-per-socket", "cpu-freq", "cpus-per-gpu", "deadline", "delay-boot",
	"exclude", "extra", "extra-node-info", "gid", "gpu-freq",
	"gres-flags", "hint", "input", "kill-on-invalid-dep", "licenses", "mail-type",
	"mail-user", "mcs-label", "mem-bind", "mem-per-cpu", "mem-per-gpu", "mem-update",
	"mincpus", "network", "ntasks-per-core", "ntasks-per-socket", "ntasks-per-tres",
	"open-mode", "power", "prefer", "priority", "profile", "reservation",
	"resources", "runtime", "segment", "sockets-per-node", "switches",
	"thread-spec", "threads-per-core", "time-min", "tmp", "uid", "wait-all-nodes",
	"wckey", "container-image", "container-mounts", "container-workdir", "container-name",
	"container-save", "container-env", "container-type", NULL,
};
/* clang-format on */

static bool is_valued(const char *name)
{
	const enum resource resource = resource_find(span_of(name));

	if (resource < RESOURCE_COUNT)
		return resource_table[resource].argument;
	return parse_choice(span_of(name), sbatch_valued_options, NULL) >= 0;
}

int sbatch_script_index(const char *const *words, int count, bool (*takes_value)(const char *name))
{
	int at = 1;

	for (; at < count && words[at][0] == '-'; at++) {
		const char *name = after_prefix(words[at], "--");
		const char *letter = strpbrk(words[at], VALUED_LETTERS);

		if (name ? is_valued(name) || takes_value(name) : letter && !letter[1])
			at++;
	}
	return at < count ? at : count;
}
