#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# What happens to a node's GPUs during a job: told when a task fails, and logged by the epilog.
# shellcheck disable=SC2016,SC2154  # the jobs' shells expand; fakes.bash sets fakes

load ../common
load ../fakes/fakes
load gpu

setup_file() { cluster_up; }
teardown_file() { cluster_down; }
setup() { gpu_reset; }
teardown() { gpu_recover; }

# start COMMAND [SBATCH_OPTION]...: a job on GPUs 0 and 1 of n1, which waits for `finish`.
start() {
	rm -f started go
	slurm_as_user sbatch --parsable -o job.out -w n1 --gres=gpu:2 "${@:2}" \
		--wrap "touch started; until [ -e go ]; do sleep 0.1; done; $1" >job.id
	wait_until test -e started
}

finish() {
	touch go
	wait_until queue_is_empty
	run cat job.out
}

logged() { grep -c "\"stage\": *\"$1\"" "$CLUSTER/decisions.log" || true; }

@test "an Xid of the job's GPU is told once, logged, and has the next job tested again" {
	gpu_policy "gpu_fault = drain" "refuse = gpu.*"
	start "srun false; srun false; exit 3"
	fakes_xid 1 79
	fakes_xid 1 45
	fakes_xid 1 45
	finish
	expect_count 1 "trainrig: "
	expect_output "warning: n1: GPU 1 (GPU-fa4e0100-0000-4000-8000-000000000001 at 0000:1b:00.0) had Xid 79 (it fell off the bus), Xid 45"
	expect_output "this points to the node, which --exclude=n1 avoids [gpu.xid]"
	[ "$(job_field ExitCode)" = 3:0 ]
	[ "$(logged exit) $(logged epilog)" = "1 0" ]
	expect_no_drain
	slurm srun -w n1 --gres=gpu:2 true
	[ "$(fakes_called cuInit)" = 0,0,1,1 ]
	run trainrig report "$CLUSTER/decisions.log"
	expect_output "n1 GPU-fa4e0100"
}

@test "older lines and another job's are never shown, and then the passes stand" {
	fakes_xid 0 79
	start false
	fakes_xid 5 79
	fakes_log "python[7]: NVRM: Xid (PCI:0000:1a:00): 79, in a process's name"
	finish
	[ -z "$output" ]
	[ ! -s "$CLUSTER/decisions.log" ]
	slurm srun -w n1 --gres=gpu:2 true
	[ "$(fakes_called cuInit)" = 0,1 ]
}

@test "an Xid points to the program, to neither, or with no GPU of its own to the node" {
	start false
	fakes_xid 0 31
	fakes_xid 1 109
	fakes_xid 100 48
	finish
	expect_output "had Xid 31 (an illegal memory address) during the job; this probably points to the program"
	expect_output "had Xid 109 (a context switch timed out) during the job [gpu.xid]"
	expect_output "n1 had Xid 48 at 0000:7e:00 (a double-bit ECC error) during the job; this points to the node"
}

@test "a clean-up after another GPU's fall points to the node" {
	start false
	fakes_xid 5 79
	fakes_xid 0 45
	finish
	expect_count 1 "trainrig: "
	expect_output "along with Xid 79 at 0000:1f:00 (it fell off the bus); this points to the node"
}

@test "an Xid is told once, or logged, whatever order the device files are in" {
	fakes_play 0.minor=3 1.minor=2 2.minor=1 3.minor=0 4.minor=7 5.minor=6 6.minor=5 7.minor=4
	start "srun false; exit 3"
	fakes_xid 1 79
	finish
	expect_count 1 "trainrig: "
	expect_output "0000:1b:00.0) had Xid 79 (it fell off the bus)"
	[ "$(logged exit) $(logged epilog)" = "1 0" ]
	start true
	fakes_xid 1 48
	finish
	[ "$(logged epilog)" = 1 ]
}

@test "only the rise of a counter is told" {
	fakes_play 0.hot_ms=50000 1.hot_ms=50000
	start false
	fakes_change 0.hot_ms=50900 1.hot_ms=90000 1.braked_ms=2000 0.volatile_ecc=2 3.volatile_ecc=9
	finish
	expect_count 2 "trainrig: "
	expect_output "0000:1a:00.0) had 2 uncorrectable ECC errors during the job"
	expect_output "0000:1b:00.0) was slowed by its hardware, for heat or power, for 42 s of the job"
}

@test "a GPU that is lost during the job is told with no kernel log" {
	gpu_policy "kernel_log = /proc/none"
	start "srun false; srun false"
	fakes_change 1.nvmlDeviceGetHandleByIndex_v2=999
	finish
	expect_count 1 "0000:1b:00.0) is lost, which began during the job"
	expect_no_drain
}

@test "a link that flaps is told to a job of several nodes, and one that was reset is not" {
	fakes_port mlx5_0 "4: ACTIVE" 400 7
	fakes_port mlx5_1 "4: ACTIVE" 400 7
	start false -w n1,n2 -N2
	fakes_port mlx5_0 "4: ACTIVE" 400 10
	fakes_port mlx5_1 "4: ACTIVE" 400 0
	finish
	expect_output "n1 lost an RDMA link during the job: mlx5_0/1 went down 3 times; this points to the node"
	start false
	fakes_port mlx5_0 "4: ACTIVE" 400 20
	finish
	[ -z "$output" ]
}

@test "after a job that succeeded, the epilog logs it" {
	gpu_policy "gpu_fault = drain" "refuse = gpu.*"
	start true
	fakes_xid 0 48
	finish
	[ -z "$output" ]
	[ "$(logged exit) $(logged epilog)" = "0 1" ]
	grep -q '"drained": *false' "$CLUSTER/decisions.log"
	grep -q 'had Xid 48' "$CLUSTER/decisions.log"
	expect_no_drain
}

@test "a driver that hangs hides no Xid, and drains nothing" {
	gpu_policy "gpu_fault = drain" "gpu_timeout = 2s" "gpu_check = passive"
	start false
	fakes_change nvmlInit_v2=hang
	fakes_xid 0 119
	finish
	expect_count 1 "trainrig: "
	expect_output "had Xid 119"
	expect_no_drain
}

@test "root's look at the node after a failure reads none of the job's options" {
	chmod 666 "$fakes/kmsg"
	run slurm_as_user srun -w n1 --gres=gpu:1 --train-ignore=model.heads sh -c \
		"echo '4,9,9,-;NVRM: Xid (PCI:0000:1a:00): 79, pid=7' >>$fakes/kmsg; exit 1"
	expect_output "[gpu.xid]"
	[ "$(jq -c 'select(.stage == "exit") | .ignore' "$CLUSTER/decisions.log")" = null ]
	[ "$(jq -r 'select(.stage == "submit") | .ignore' "$CLUSTER/decisions.log")" = model.heads ]
}
