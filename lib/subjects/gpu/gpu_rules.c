/* SPDX-License-Identifier: Apache-2.0 */
#include "subjects/gpu/gpu.h"

/* clang-format off */
const struct rule gpu_rules[] = {
	[GPU_RULE_CAPABILITY] = { "gpu.capability", LEVEL_REFUSE,
		"Every GPU must have the compute capability that --train-gpu states; TMA needs "
		"9.0. On an older GPU the job's kernels fail to compile or to load.",
		"Ask for a partition or a GPU type that has it, or lower the need." },
	[GPU_RULE_MEMORY] = { "gpu.memory", LEVEL_REFUSE,
		"Every GPU, or MIG instance, must have the memory that --train-gpu states. 80G is "
		"80 x 10^9 bytes.",
		"Ask for a partition or a GPU type with more memory, or lower the need." },
	[GPU_RULE_VERSION] = { "gpu.version", LEVEL_WARN,
		"The driver should support the CUDA version that --train-gpu states. This only "
		"warns, because a container can bring compatibility libraries.",
		"Use a build for an older CUDA, or a container with the compatibility libraries.",
		RULE_IS_GUESS },
	[GPU_RULE_FEATURE] = { "gpu.feature", LEVEL_WARN,
		"bf16, tf32 and FlashAttention in a trainer's settings need compute capability "
		"8.0. On an older GPU, such as a V100 or a T4, the trainer stops at its start or "
		"runs slowly. This is judged at submit if the policy has gpu_cc, and else on the "
		"node.",
		"Ask for newer GPUs, or use fp16 and PyTorch's own attention (sdpa).",
		RULE_IS_GUESS },
	[GPU_RULE_LOST] = { "gpu.lost", LEVEL_REFUSE,
		"Every GPU that Slurm gave the job must be there and answer the driver. One that "
		"the kernel lists and the driver could not start is lost too, unless it is "
		"excluded or a cgroup hides it.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_RECOVERY] = { "gpu.recovery", LEVEL_REFUSE,
		"The driver must not be asking for a reset of the GPU or a reboot of the node. A "
		"request to recover an IMEX domain, or one that trainrig doesn't know, only warns.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_ECC] = { "gpu.ecc", LEVEL_REFUSE,
		"A GPU's memory must not give uncorrectable errors now, or have passed the "
		"maker's limit for them. Past errors on a GPU that still works only warn, unless "
		"the site's `refuse` lists this rule. Lifetime counts are ignored.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_REMAP] = { "gpu.remap", LEVEL_REFUSE,
		"A GPU must have been able to replace its bad memory rows. A replacement that "
		"waits for the next reset only warns, unless the site's `refuse` lists this rule.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_FABRIC] = { "gpu.fabric", LEVEL_REFUSE,
		"The NVLink fabric must be up and free of uncorrectable errors. One that is not "
		"ready after a wait only warns in a boot's first 15 minutes, and always without "
		"persistence mode, where it starts anew for each check.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_DRIVER] = { "gpu.driver", LEVEL_REFUSE,
		"The kernel driver must be loaded, match its libraries and let a killed process "
		"end within a minute.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_COMPUTE] = { "gpu.compute", LEVEL_REFUSE,
		"A GPU must give back what was written to it, and run a small kernel to the right "
		"result. No job starts on one that gives wrong data twice. A failure that does "
		"not repeat in a new process only warns. So does an idle GPU that refuses a "
		"context, as in prohibited mode, though that stops a job that states a need.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_TMA] = { "gpu.tma", LEVEL_REFUSE,
		"A copy through the tensor memory accelerator must arrive intact. A failure stops "
		"only jobs that need TMA, and never drains the node, because the test itself has "
		"not run on real hardware.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_COLLECTIVE] = { "gpu.nccl", LEVEL_REFUSE,
		"An all-reduce over the job's GPUs on one node must give the right sums.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_RDMA] = { "gpu.rdma", LEVEL_WARN,
		"For a job of several nodes, each of a node's fastest RDMA ports should be as it "
		"was earlier in this boot, and stay up while the job runs. NCCL skips a port that is "
		"down at its start, and the job runs slowly. Ports that were never up, and virtual "
		"functions, are ignored.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_NVLINK] = { "gpu.nvlink", LEVEL_WARN,
		"A GPU should have as many working NVLinks as the job's other GPUs of its model. "
		"Every collective waits for the slowest. Sleeping links count as working. MIG "
		"instances and cards with no bridge are ignored.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_PCIE] = { "gpu.pcie", LEVEL_WARN,
		"A GPU's PCIe link should be as wide as its slot allows, where another GPU of its "
		"model has a wider one. A narrow link slows copies and the network. The link's "
		"generation is ignored, since it drops when the GPU is idle.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_SLOWDOWN] = { "gpu.slowdown", LEVEL_WARN,
		"A GPU's hardware should not be cutting its clocks for heat or for a failing power "
		"supply. The job's other GPUs wait for it. This is told if it is seen twice before "
		"a job, or adds up to a second during it. Power caps and set clocks are ignored.",
		"Submit again with --exclude=NODE, and tell the site's admins." },
	[GPU_RULE_XID] = { "gpu.xid", LEVEL_WARN,
		"The driver should log no Xid error for the job's GPUs while the job runs. By "
		"NVIDIA's catalogue, some point to the node, some to the program, and the rest to "
		"neither. An Xid is put down to the cause that its line names, or to a fault of "
		"another GPU or an NVLink switch within a minute of it. On a shared or partitioned "
		"GPU, only those that point to the node are told.",
		"If it points to the node, submit again with --exclude=NODE, and tell the site's "
		"admins. If it points to the program, run it under compute-sanitizer." },
	[GPU_RULE_MEMLOCK] = { "gpu.memlock", LEVEL_WARN,
		"A job of several nodes with RDMA should be able to lock at least 1 GiB of memory. "
		"NCCL fails when it can't register its buffers. A container may change the limit "
		"after the check.",
		"Run 'ulimit -l unlimited' before you submit, or ask the site's admins to raise "
		"slurmd's limit and set PropagateResourceLimitsExcept=MEMLOCK." },
	[GPU_RULE_BUSY] = { "gpu.busy", LEVEL_WARN,
		"A GPU that the job has to itself should be idle when the job starts. Another "
		"process takes memory and time from it, and limits the check to the passive "
		"level.",
		"Tell the site's admins if the process is not yours." },
	[GPU_RULE_UNCHECKED] = { "gpu.unchecked", LEVEL_WARN,
		"The check could not finish: a time-out, a missing library or a crash. That "
		"proves no fault. A time-out stops no job, and the others only one whose stated "
		"need could not be shown on NVIDIA's GPUs.",
		"Run 'trainrig gpu' on the node to see why, or leave the need out of --train-gpu.",
		RULE_IS_GUESS },
	{ 0 },
};
/* clang-format on */
