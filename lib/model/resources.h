/* SPDX-License-Identifier: Apache-2.0 */
/* What a job or step asks of Slurm, in sbatch's spelling. slurm/request.h reads and writes it. */
#pragma once

#include "base/util.h"

enum resource {
	RESOURCE_NODES,
	RESOURCE_GRES,
	RESOURCE_GPUS,
	RESOURCE_GPUS_PER_NODE,
	RESOURCE_GPUS_PER_SOCKET,
	RESOURCE_GPUS_PER_TASK,
	RESOURCE_TRES_PER_TASK,
	RESOURCE_NTASKS,
	RESOURCE_NTASKS_PER_NODE,
	RESOURCE_NTASKS_PER_GPU,
	RESOURCE_EXCLUSIVE,
	RESOURCE_MEM,
	RESOURCE_NODELIST,
	RESOURCE_NODEFILE,
	RESOURCE_CONSTRAINT,
	RESOURCE_CHDIR,
	RESOURCE_PARTITION,
	RESOURCE_ACCOUNT,
	RESOURCE_QOS,
	RESOURCE_SPREAD_JOB,
	RESOURCE_OVERCOMMIT,
	RESOURCE_DISTRIBUTION,
	RESOURCE_WRAP,
	RESOURCE_JOB_NAME,
	RESOURCE_EXPORT,
	RESOURCE_EXPORT_FILE,
	RESOURCE_GPU_BIND,
	RESOURCE_TRES_BIND,
	RESOURCE_DEPENDENCY,
	RESOURCE_OUTPUT,
	RESOURCE_ERROR,
	RESOURCE_CPUS_PER_TASK,
	RESOURCE_ARRAY,
	RESOURCE_SIGNAL,
	RESOURCE_TIME,
	RESOURCE_CONTAINER, /* Slurm's own option, or any of pyxis's */
	RESOURCE_COUNT
};

/* Zero it to start and request_free() it to end. */
struct request {
	char *value[RESOURCE_COUNT]; /* NULL where the option is absent */
	bool heterogeneous;	     /* one component among several */
	bool unknown;		     /* the request could not be seen, or not all of it */
	bool ignores_pbs;	     /* by --ignore-pbs; only `trainrig check` needs to know */
	bool respelled;		     /* by the controller, which shows --gpus-per-node as --gres */

	uint64_t node_limit; /* for a step with a layout of its own, the nodes of its job; else 0 */

	/* Known only once the controller has been asked about the partition, or on the node. */
	uint64_t least_nodes; /* that the partition gives any job */
	bool whole_nodes;     /* with all their GPUs, whatever the job asks for */
	uint64_t whole_gpus;  /* of each node, if they all have as many */

	/* Known only on the node; 0 elsewhere. */
	uint64_t allocated_nodes;
	uint64_t allocated_per_node; /* GPUs, where every node provably has as many */
	uint64_t job_id; /* that all this is about; 0 for a heterogeneous job, which has several */
	bool started;	 /* the job has been let start with its options */
};
