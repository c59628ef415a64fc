/* SPDX-License-Identifier: Apache-2.0 */
/* A whole check of some GPUs, level by level, for the command, the prolog and a step alike. */
#pragma once

#include "node/select.h"

struct gpu_check {
	const struct gpu_settings *settings;
	const char *helper; /* the trainrig command */
	const char *node;
	const char *library_path; /* the probes' LD_LIBRARY_PATH, or NULL; never a job's */
	enum gpu_level level;	  /* GPU_PASSIVE or above */
	struct gpu_selection selection;
	uint32_t job_id; /* for a step: its job's processes are expected, and its passes count */
	bool fresh;	 /* rely on no earlier pass */
	bool networked;	 /* the node's RDMA ports matter */

	/* May be NULL. Slurm can't end a job while it is checked, so the all-reduce asks. */
	bool (*job_has_ended)(void *job);
	void *job;
};

/* The site's level for a job's GPUs. One GPU alone is spared the all-reduce. */
enum gpu_level gpu_site_level(const struct gpu_settings *settings,
			      const struct gpu_selection *selection);

/* What starting all of this node's GPUs may take, if they lack persistence mode. */
uint64_t gpu_start_ms(const struct gpu_settings *settings);

/* gpu_timeout, as it holds on this node. */
uint64_t gpu_check_limit_ms(const struct gpu_settings *settings);

/*
 * Returns within that limit, and nccl_timeout more at that level. The caller frees the report,
 * which is NULL only if memory ran out.
 */
struct gpu_report *gpu_check_run(const struct gpu_check *check);

/* Keeps the report's clean passes for later checks, and forgets those that it casts doubt on. */
void gpu_check_remember(const struct gpu_check *check, const struct gpu_report *report);
