/* SPDX-License-Identifier: Apache-2.0 */
/* What a job needs of its GPUs, and what the site says about checking them. */
#pragma once

#include "subjects/subject.h"

extern const struct subject gpu_subject;

/* Positions in gpu_rules. */
enum gpu_rule {
	GPU_RULE_CAPABILITY,
	GPU_RULE_MEMORY,
	GPU_RULE_VERSION,
	GPU_RULE_FEATURE,
	GPU_RULE_LOST,
	GPU_RULE_RECOVERY,
	GPU_RULE_ECC,
	GPU_RULE_REMAP,
	GPU_RULE_FABRIC,
	GPU_RULE_DRIVER,
	GPU_RULE_COMPUTE,
	GPU_RULE_TMA,
	GPU_RULE_COLLECTIVE,
	GPU_RULE_RDMA,
	GPU_RULE_NVLINK,
	GPU_RULE_PCIE,
	GPU_RULE_SLOWDOWN,
	GPU_RULE_XID,
	GPU_RULE_MEMLOCK,
	GPU_RULE_BUSY,
	GPU_RULE_UNCHECKED,
	GPU_RULE_COUNT,
};

extern const struct rule gpu_rules[];

struct drain_limit {
	uint64_t number; /* 0 for no limit */
	bool is_percentage;
};

struct gpu_settings {
	enum gpu_level check;
	bool drain;
	struct drain_limit drain_limit;
	uint64_t timeout_ms, nccl_timeout_ms, recheck_ms;
	const char *cuda_library, *nvml_library, *nccl_library; /* NULL is the soname */
	const char *state_dir, *sysfs, *procfs, *kernel_log;
	unsigned cc;	      /* the policy's gpu_cc as VERSION_OF(); 0 if unknown */
	bool timeout_is_auto; /* the time to start the node's GPUs comes on top of timeout_ms */
};

/* The first compute capability with a tensor memory accelerator. */
#define GPU_TMA_CC VERSION_OF(9, 0)

/* Minimums. Zero asks for nothing. */
struct gpu_needs {
	bool tma;
	bool nccl;
	unsigned cc, cuda; /* as VERSION_OF() */
	uint64_t memory;   /* bytes */
};

/* Reads the value of --train-gpu. Returns 0, or -1 with the cause in ERROR and OUT zeroed. */
int gpu_needs_parse(const char *list, struct gpu_needs *out, struct error *error);

/* The lowest level of check that can show these needs to be met. */
enum gpu_level gpu_needs_level(const struct gpu_needs *needs);

/* False if the job states none. */
bool gpu_needs_of(const struct facts *facts, struct gpu_needs *out);

struct gpu_settings gpu_settings_of(const struct settings *settings);

/* On a node: whether the job will use the network. */
bool gpu_job_spans_nodes(const struct facts *facts);
