/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a node asks of the controller, through Slurm's commands. Only a fault, a refusal or a probe
 * that is overdue leads here. CONF is the path of slurm.conf, or NULL.
 */
#pragma once

#include "subjects/gpu/gpu.h"

enum drain_result {
	DRAIN_DONE,
	DRAIN_FAILED,	/* the cause is in ERROR */
	DRAIN_WITHHELD, /* the limit is reached, or the nodes could not be counted */
};

/*
 * Drains NODE for FAULT, unless it is out of service already: then its reason is left alone. If
 * more nodes than LIMIT do so at once, just that many stay drained.
 */
enum drain_result controller_drain(const char *conf, const char *node, const struct finding *fault,
				   struct drain_limit limit, struct error *error);

/* Tells the job's srun or salloc that FAULT has drained its node. */
void controller_notify(const char *conf, uint32_t job_id, const struct finding *fault);

/*
 * Adds EVENT and its CAUSE to the job's AdminComment, which sacct shows, unless that has JSON or a
 * comment of trainrig's. For root.
 */
void controller_comment(const char *conf, uint32_t job_id, const char *event,
			const struct finding *cause);

struct job_watch {
	const char *conf;
	uint32_t job_id;
	int64_t next_us; /* by monotonic_us(): the controller is not asked before then */
};

/* A watch that stays quiet for as long as the other levels of a check may take. */
struct job_watch controller_watch(const char *conf, uint32_t job_id,
				  const struct gpu_settings *settings);

/* Takes a struct job_watch, and may be called often. True once the job is seen to have ended. */
bool controller_job_has_ended(void *watch);
