#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Why a job died: real Slurm over two nodes, real PyTorch, and a script that knows nothing of it.
# shellcheck disable=SC2016,SC2154  # the jobs expand these; common.bash sets top
load ../common

setup_file() {
	NEWEST=$("$top/contrib/setup/pytorch" newest)
	OLDEST=$("$top/contrib/setup/pytorch" oldest)
	export NEWEST OLDEST SCRIPT=$top/tests/torch/profile/failing.py
	export PYTHONDONTWRITEBYTECODE=1 GLOO_SOCKET_IFNAME=lo
	cluster_up
}
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	export KERNEL_LOG=$PWD/kmsg
	: >"$KERNEL_LOG"
	set_policy "kernel_log = $KERNEL_LOG"
}

place() { echo "$SCRIPT:$(grep -n "# $1\$" "$SCRIPT" | cut -d: -f1)"; }

each_a_task() { # PYTHON HOW [SRUN_OPTION]...
	run slurm srun -w n1,n2 -n4 --ntasks-per-node=2 -O --train-world=4 --train-rendezvous \
		--train-diagnose "${@:3}" "$1" "$SCRIPT" "$2"
}

under_torchrun() { # PYTHON HOW
	run batch -w n1,n2 -N2 --train-rendezvous --train-diagnose --train-check=off --wrap "srun sh -c 'exec $1 \
		-m torch.distributed.run --nnodes=2 --nproc-per-node=2 --node-rank=\$SLURM_NODEID \
		--master-addr=127.0.0.1 --master-port=\$MASTER_PORT $SCRIPT $2'"
}

@test "with a task for each rank, the first to fail is named, and the others are counted" {
	each_a_task "$NEWEST" raises
	expect_status 1
	expect_count 2 "trainrig: "
	expect_output "$(place raises): rank 2 on n2 failed first, in fail(): RuntimeError: mat1 and mat2"
	expect_output "3 other ranks failed only because a rank was gone or late [diagnose.others]"
	[ "$(ls -A)" = kmsg ]
}

@test "an error that the script catches, or that a child of it has, is no failure" {
	each_a_task "$OLDEST" never
	expect_status 0
	refute_output trainrig
}

@test "under torchrun the same is said once, and torchrun's summary has the traceback" {
	for python in "$OLDEST" "$NEWEST"; do
		under_torchrun "$python" raises
		expect_status 1
		expect_count 2 "trainrig: "
		expect_output "$(place raises): rank 2 on n2 failed first, in fail(): RuntimeError: mat1 and mat2"
		expect_output "[diagnose.others]"
		refute_output "failed in "
		grep -A12 'traceback : Traceback' <<<"$output" | grep -q 'in fail'
	done
}

@test "torchrun in a batch script, with no srun, names a rank that the kernel killed" {
	run batch -w n1 --train-diagnose --wrap \
		'"$NEWEST" -m torch.distributed.run --nproc-per-node=3 --master-addr=127.0.0.1 "$SCRIPT" killed'
	expect_status 1
	expect_output "rank 2 on n1 failed first: it was killed by signal 9 (Killed) [diagnose.first]"
	expect_output "the kernel killed it for lack of memory (RAM, not the GPU's); ask for more with --mem"
}

@test "a data loader's error has the line in the dataset, and its worker's death is explained" {
	each_a_task "$OLDEST" loader
	expect_output "$(place loader): rank 2 on n2 failed first, in __getitem__(): KeyError: 'label' ["
	refute_output host_memory
	each_a_task "$OLDEST" worker_killed
	expect_output "rank 2 on n2 failed first"
	expect_output "the kernel killed its data loader's worker for lack of memory"
}

@test "a rank that leaves no traceback is still the first" {
	each_a_task "$OLDEST" crashes
	expect_output "task 2 on n2 failed first: it was killed by signal 11 (Segmentation fault)"
	each_a_task "$OLDEST" exits
	expect_status 3
	expect_output "rank 2 on n2 failed first, in fail(): it exited with status 3"
	each_a_task "$OLDEST" killed
	expect_output "task 2 on n2 failed first: it was killed by signal 9"
	expect_output "[diagnose.host_memory]"
}

@test "a rank that hangs, and is killed afterwards, is not said to have failed" {
	each_a_task "$OLDEST" hangs --kill-on-bad-exit
	expect_output "was the first to give up on another rank"
	expect_output "look for one that hung"
	refute_output "failed first"
}

@test "a wait that times out is no error of the rank's own, whatever gloo calls it" {
	each_a_task "$NEWEST" second_wait --kill-on-bad-exit
	expect_output "[diagnose.first]"
	refute_output "failed first"
}

@test "Hydra's own handler hides neither the error nor its line" {
	printf 'import hydra\n@hydra.main(version_base=None)\ndef main(config):\n    config.lr\nmain()\n' >app.py
	run slurm srun --train-diagnose "$("$top/contrib/setup/hf-trainer")" app.py
	expect_output "app.py:4: rank 0 on n1 failed, in main(): ConfigAttributeError: Key 'lr' is not in struct"
}

@test "the script's own excepthook runs, and hides nothing" {
	each_a_task "$OLDEST" own_hook
	expect_line "the script's own hook"
	expect_output "$(place raises): rank 2 on n2 failed first"
}

@test "an out-of-memory error gives its figures, and the allocator setting that helps" {
	each_a_task "$OLDEST" gpu_memory
	expect_output "OutOfMemoryError: CUDA out of memory. [diagnose.first]"
	expect_output "it asked GPU 1 for 2.00 GiB, when tensors held 66.00 GiB, PyTorch had reserved 77.50 GiB, and 512 MiB of 79.10 GiB was free"
	expect_output "this is fragmentation: try --train-alloc=expandable_segments:True"
	expect_output "[diagnose.gpu_memory]"
	each_a_task "$OLDEST" gpu_memory --train-alloc=expandable_segments:True
	expect_output "though expandable segments are on"
}

@test "the flight recorder gets the step's own path, under the name that this PyTorch reads" {
	show='import os, torch; print(*(os.environ.get(f"TORCH_{n}_TEMP_FILE") for n in ("FR_DUMP", "NCCL_DEBUG_INFO")))'
	run batch --train-diagnose --train-check=off --wrap "$OLDEST -c '$show'; srun $NEWEST -c '$show'
		TORCH_NCCL_DEBUG_INFO_TEMP_FILE=mine $NEWEST -c '$show'"
	path=$PWD/trainrig-$(cat job.id)
	expect_line "$path.batch.flight_ $path.batch.flight_"
	expect_line "$path.0.flight_ None"
	expect_line "None mine"
}
