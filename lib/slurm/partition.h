/* SPDX-License-Identifier: Apache-2.0 */
/* What a job's partition does to its size: MinNodes, and whole nodes with all their GPUs. */
#pragma once

#include "slurm/request.h"

/* Asks sinfo and scontrol, and adds the answer to REQUEST. False if they ran out of time. */
bool partition_ask(char *const *env, struct request *request);

/* The same for ROWS that sinfo printed, of which there may be none. */
void partition_read(struct span rows, struct request *request);

/* The same for the LINES of `scontrol --oneliner show partition` in Slurm 26.05 and later. */
void partition_read_settings(struct span lines, struct request *request);
