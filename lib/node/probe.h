/* SPDX-License-Identifier: Apache-2.0 */
/* Runs `trainrig gpu-probe`, the only kind of process that loads a vendor's libraries. */
#pragma once

#include "base/child.h"
#include "node/select.h"

#define PROBE_COMMAND "gpu-probe"

/* Its arguments, after the command's name. An empty library is the soname. */
enum probe_argument {
	PROBE_LEVEL = 1,
	PROBE_IDS,
	PROBE_BY_GRES, /* yes or no */
	PROBE_SHARED,
	PROBE_TIMEOUT_MS,
	PROBE_MANAGEMENT_LIBRARY,
	PROBE_COMPUTE_LIBRARY,
	PROBE_COLLECTIVE_LIBRARY,
	PROBE_SYSFS,
	PROBE_PROCFS,
	PROBE_LINGER, /* yes or no: to stay after the report, until it is killed. May be absent */
	PROBE_ARGUMENTS,
};

/* What the probes of one level have in common. */
struct probe_round {
	const char *helper;	 /* the trainrig command */
	const char *const *envp; /* all that a probe gets; never a job's */
	const struct gpu_settings *settings;
	enum gpu_level level;
	uint64_t timeout_ms; /* the whole limit, which sets waits and is named in messages */
	uint64_t start_ms;   /* what the deadline has beyond that, for starting the GPUs */
	int64_t deadline_us; /* by monotonic_us() */
	bool use_expected;   /* a GPU in use is no reason to look again */
	pid_t stuck;	     /* set to a probe that outlived SIGKILL */
	bool (*give_up)(void *context); /* as for a child */
	void *context;

	/*
	 * The first passive probe, which keeps the GPUs open. Without persistence mode, each later
	 * probe would otherwise start them all again, and their registration with the fabric too.
	 */
	struct child holder;
};

struct probe {
	struct gpu_selection selection;
	struct gpu_report report; /* filled, if only with why the probe failed */
};

/*
 * Runs the probes at once. One that sees something worth a retry runs again in a new process: the
 * second report counts, with `repeated` on what both saw, and with the faults that only the first
 * saw. Returns within a moment of the deadline, whatever the driver does.
 */
void probe_run(struct probe_round *round, struct probe *probes, size_t count);

/* Ends the round's holder. Closing the GPUs may take until the deadline. */
void probe_release(struct probe_round *round);
