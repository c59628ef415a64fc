/* SPDX-License-Identifier: Apache-2.0 */
/* What a check saw: facts, with no verdict. Probes write it and records keep it, as text. */
#pragma once

#include "base/field.h"

#define GPU_MAX 128
#define GPU_SIGNS_MAX 256
#define GPU_PORTS_MAX 64
#define GPU_NUMBER_MAX 255
#define GPU_INSTANCE_MAX 16

/* Each level includes those before it. */
enum gpu_level { GPU_OFF, GPU_PASSIVE, GPU_ACTIVE, GPU_NCCL };

/* By level, then NULL. */
extern const char *const gpu_level_names[];

/* Everything that a check can see. subjects/gpu/symptom.c says how much each thing proves. */
enum gpu_symptom {
	GPU_LOST,
	GPU_MISSING,
	GPU_NEEDS_RECOVERY,
	GPU_ECC_ERROR,
	GPU_ECC_LIMIT,
	GPU_REMAP_FAILED,
	GPU_LINK_ERROR,
	GPU_FABRIC_DOWN,
	GPU_DRIVER_DOWN,
	GPU_PROBE_STUCK,
	GPU_WRONG_DATA,
	GPU_KERNEL_HUNG,
	GPU_UNKNOWN_ERROR,
	GPU_WRONG_SUMS,
	GPU_ECC_HISTORY,
	GPU_REMAP_PENDING,
	GPU_RECOVERY_ADVISED,
	GPU_FABRIC_STARTING,
	GPU_TMA_FAILED,
	GPU_TMA_LENIENT,
	GPU_IN_USE,
	GPU_CALL_FAILED,
	GPU_PROBE_FAILED,
	GPU_TIMED_OUT,
	GPU_NO_LIBRARY,
	GPU_NO_SUPPORT,
	GPU_UNRESOLVED,
	GPU_UNAVAILABLE,
	GPU_PORT_WORSE,
	GPU_FEWER_LINKS,
	GPU_NARROW_BUS,
	GPU_SLOWED,
	GPU_SYMPTOM_COUNT,
};

enum gpu_outcome {
	GPU_NOT_RUN, /* not asked for, or it could not finish */
	GPU_SKIPPED, /* it would have disturbed others, or does not apply */
	GPU_PASSED,
	GPU_REMEMBERED, /* passed earlier */
	GPU_FAILED,
	GPU_ABSENT, /* the GPU or its driver lacks the feature */
};

/* By outcome, then NULL. */
extern const char *const gpu_outcome_names[];

enum gpu_persistence { GPU_PERSISTENCE_UNKNOWN, GPU_PERSISTENCE_OFF, GPU_PERSISTENCE_ON };

/* A total that the hardware keeps. A reset takes it back to 0. */
struct counter {
	bool known;
	uint64_t value;
};

/* A GPU, or a partition of one. Zero and "" mean unknown. */
struct gpu {
	unsigned index;	   /* in the driver's order for the whole node, even inside a cgroup */
	unsigned minor;	   /* of its device file */
	unsigned instance; /* which partition, from 1; 0 for a whole GPU */
	unsigned cc;	   /* as VERSION_OF() */
	uint64_t memory;
	char uuid[96];
	char name[96];
	enum gpu_outcome active, tma;
	char pci[24]; /* as sysfs spells it: 0000:4b:00.0 */
	enum gpu_persistence persistence;
	struct counter ecc_errors; /* uncorrectable ones */
	struct counter slowed_ms;  /* by the hardware, for heat or power */

	/* Only in the probe that read them. */
	unsigned links; /* to other GPUs, that work */
	bool links_known, clocks_known, recovery_known;
	bool has_fabric; /* it registers with NVLink switches */
};

#define RDMA_DOWNS_MAX 255

/* An RDMA port of the node whose state is known. */
struct rdma_port {
	char name[80]; /* mlx5_0/1 */
	bool is_up;
	unsigned rate;		      /* in Gb/s; 0 if unknown */
	struct counter downs;	      /* of the link; it stops at RDMA_DOWNS_MAX */
	struct counter carrier_downs; /* of its network interface */
};

extern const struct field rdma_port_fields[];

#define GPU_WHOLE_NODE (-1)

struct gpu_sign {
	enum gpu_symptom symptom;
	int gpu;       /* a position in `gpus`, or GPU_WHOLE_NODE */
	bool repeated; /* seen again by a second process */
	char detail[256];
};

/* Large: allocate it, zeroed. It owns no other memory. */
struct gpu_report {
	enum gpu_level level;
	enum gpu_outcome collective;
	unsigned cuda; /* the newest version that the driver supports */
	char driver[80];
	bool other_lost;	   /* a GPU of the node that was not selected */
	char others[GPU_MAX * 16]; /* the PCI addresses of all such GPUs, with commas */
	bool other_vendor;	   /* the node has accelerators that trainrig can't check */
	size_t count, sign_count, port_count;
	struct gpu gpus[GPU_MAX];
	struct gpu_sign signs[GPU_SIGNS_MAX];
	struct rdma_port ports[GPU_PORTS_MAX];
};

/* Adds a sign, unless that GPU shows the symptom already or the list is full. */
void gpu_report_add(struct gpu_report *report, int gpu, enum gpu_symptom symptom,
		    const char *format, ...) PRINTF_LIKE(4, 5);

/* NULL if that GPU, or the node, doesn't show it. */
const struct gpu_sign *gpu_report_find(const struct gpu_report *report, int gpu,
				       enum gpu_symptom symptom);

void gpu_report_write(const struct gpu_report *report, struct text *out);

/* Takes a whole report or fails. TEXT may come from a process that a user controls. */
int gpu_report_parse(struct span text, struct gpu_report *out, struct error *error);
