/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/signs.h"

/* Daemons that are starting get a long wait; the last job's exiting processes, a short one. */
#define STARTING 33
#define EXITING 3

/* clang-format off */
const struct gpu_symptom_row gpu_symptoms[GPU_SYMPTOM_COUNT] = {
	[GPU_LOST] = { GPU_RULE_LOST, GPU_FAULT, "is lost", true },
	[GPU_MISSING] = { GPU_RULE_LOST, GPU_FAULT, "lacks a GPU", true },
	[GPU_NEEDS_RECOVERY] = { GPU_RULE_RECOVERY, GPU_FAULT, "needs recovery", true },
	[GPU_ECC_ERROR] = { GPU_RULE_ECC, GPU_FAULT,
		"gives uncorrectable ECC errors", true },
	[GPU_ECC_LIMIT] = { GPU_RULE_ECC, GPU_FAULT,
		"has passed its limit of SRAM errors", true },
	[GPU_REMAP_FAILED] = { GPU_RULE_REMAP, GPU_FAULT,
		"could not replace a bad memory row", true },
	[GPU_LINK_ERROR] = { GPU_RULE_FABRIC, GPU_FAULT,
		"gives uncorrectable NVLink errors", true },
	[GPU_FABRIC_DOWN] = { GPU_RULE_FABRIC, GPU_FAULT,
		"has no working fabric", true, STARTING },
	[GPU_DRIVER_DOWN] = { GPU_RULE_DRIVER, GPU_FAULT,
		"has no working driver", true, STARTING },
	[GPU_PROBE_STUCK] = { GPU_RULE_DRIVER, GPU_FAULT, "has a process stuck in the driver" },
	[GPU_WRONG_DATA] = { GPU_RULE_COMPUTE, GPU_FAULT, "returns wrong data", true },
	[GPU_KERNEL_HUNG] = { GPU_RULE_COMPUTE, GPU_FAULT,
		"does not finish a small kernel", true },
	[GPU_UNKNOWN_ERROR] = { GPU_RULE_COMPUTE, GPU_FAULT, "can't be used", true },
	[GPU_WRONG_SUMS] = { GPU_RULE_COLLECTIVE, GPU_FAULT,
		"gives wrong sums in an all-reduce", true },

	[GPU_ECC_HISTORY] = { GPU_RULE_ECC, GPU_WEAR, "has had uncorrectable ECC errors" },
	[GPU_REMAP_PENDING] = { GPU_RULE_REMAP, GPU_WEAR,
		"will replace a bad memory row at its next reset" },

	[GPU_RECOVERY_ADVISED] = { GPU_RULE_RECOVERY, GPU_WARNING, "may need recovery" },
	/* The probe itself waits for this one. */
	[GPU_FABRIC_STARTING] = { GPU_RULE_FABRIC, GPU_WARNING,
		"has not joined the fabric yet", true },
	/* Some sites prohibit every GPU's use until their own Prolog= has run. */
	[GPU_UNAVAILABLE] = { GPU_RULE_COMPUTE, GPU_WARNING,
		"lets no process use it, though it is idle", true, EXITING },
	/* A fault only once tests/hardware/run has shown the test itself to be right. */
	[GPU_TMA_FAILED] = { GPU_RULE_TMA, GPU_WARNING, "fails the TMA test", true },
	[GPU_PORT_WORSE] = { GPU_RULE_RDMA, GPU_WARNING,
		"has lost RDMA bandwidth in this boot" },
	[GPU_FEWER_LINKS] = { GPU_RULE_NVLINK, GPU_WARNING, "has NVLinks down" },
	[GPU_NARROW_BUS] = { GPU_RULE_PCIE, GPU_WARNING, "has a narrow PCIe link" },
	[GPU_SLOWED] = { GPU_RULE_SLOWDOWN, GPU_WARNING,
		"is slowed by its hardware", true, EXITING },
	[GPU_IN_USE] = { GPU_RULE_BUSY, GPU_WARNING, "is in use", true, EXITING },

	[GPU_CALL_FAILED] = { GPU_RULE_UNCHECKED, GPU_UNCHECKED, "was not fully checked", true },
	[GPU_PROBE_FAILED] = { GPU_RULE_UNCHECKED, GPU_UNCHECKED, "was not fully checked", true },
	[GPU_TIMED_OUT] = { GPU_RULE_UNCHECKED, GPU_UNCHECKED, "was not fully checked" },
	[GPU_NO_LIBRARY] = { GPU_RULE_UNCHECKED, GPU_UNCHECKED, "was not fully checked" },

	[GPU_TMA_LENIENT] = { GPU_RULE_TMA, GPU_ORDINARY,
		"has a driver that accepts a bad TMA descriptor" },
	[GPU_NO_SUPPORT] = { GPU_RULE_UNCHECKED, GPU_ORDINARY, "was not fully checked" },
	[GPU_UNRESOLVED] = { GPU_RULE_UNCHECKED, GPU_ORDINARY, "was not checked" },
};
/* clang-format on */
