/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/gpu.h"

const struct rule gpu_rules[] = {
	[GPU_RULE_CAPABILITY] = { "gpu.capability", LEVEL_REFUSE },
	[GPU_RULE_MEMORY] = { "gpu.memory", LEVEL_REFUSE },
	[GPU_RULE_VERSION] = { "gpu.version", LEVEL_WARN, RULE_IS_GUESS },
	[GPU_RULE_FEATURE] = { "gpu.feature", LEVEL_WARN, RULE_IS_GUESS },
	[GPU_RULE_LOST] = { "gpu.lost", LEVEL_REFUSE },
	[GPU_RULE_RECOVERY] = { "gpu.recovery", LEVEL_REFUSE },
	[GPU_RULE_ECC] = { "gpu.ecc", LEVEL_REFUSE },
	[GPU_RULE_REMAP] = { "gpu.remap", LEVEL_REFUSE },
	[GPU_RULE_FABRIC] = { "gpu.fabric", LEVEL_REFUSE },
	[GPU_RULE_DRIVER] = { "gpu.driver", LEVEL_REFUSE },
	[GPU_RULE_COMPUTE] = { "gpu.compute", LEVEL_REFUSE },
	[GPU_RULE_TMA] = { "gpu.tma", LEVEL_REFUSE },
	[GPU_RULE_COLLECTIVE] = { "gpu.nccl", LEVEL_REFUSE },
	[GPU_RULE_RDMA] = { "gpu.rdma", LEVEL_WARN },
	[GPU_RULE_NVLINK] = { "gpu.nvlink", LEVEL_WARN },
	[GPU_RULE_PCIE] = { "gpu.pcie", LEVEL_WARN },
	[GPU_RULE_SLOWDOWN] = { "gpu.slowdown", LEVEL_WARN },
	[GPU_RULE_XID] = { "gpu.xid", LEVEL_WARN },
	[GPU_RULE_MEMLOCK] = { "gpu.memlock", LEVEL_WARN },
	[GPU_RULE_BUSY] = { "gpu.busy", LEVEL_WARN },
	[GPU_RULE_UNCHECKED] = { "gpu.unchecked", LEVEL_WARN, RULE_IS_GUESS },
	{ 0 },
};
