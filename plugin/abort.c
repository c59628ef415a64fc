/* SPDX-License-Identifier: Apache-2.0 */
#include "plugin/abort.h"

#include <inttypes.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>

#include "job/scheduler.h"

void abort_step(spank_t spank)
{
	uint32_t job = 0, step = 0, nodes = 0;
	struct error error;
	char id[32];

	spank_get_item(spank, S_JOB_ID, &job);
	spank_get_item(spank, S_JOB_STEPID, &step);
	spank_get_item(spank, S_JOB_NNODES, &nodes);
	if (!job || step > SLURM_MAX_NORMAL_STEP_ID || nodes < 2)
		return;
	snprintf(id, sizeof(id), "%" PRIu32 ".%" PRIu32, job, step);
	if (scheduler_run(getenv("SLURM_CONF"),
			  (const char *[]){ SLURM_BINDIR "/scancel", id, NULL }, &error) < 0)
		slurm_error("trainrig: cannot end step %s on its other nodes: %s", id, error.text);
}
