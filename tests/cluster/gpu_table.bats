#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Every row of the verdict table on real Slurm: whether the job ran, and whether the node drained.

load ../common
load ../fakes/fakes
load gpu

setup_file() { NODES=1 cluster_up; }
teardown_file() { cluster_down; }
setup() { gpu_reset; }
teardown() { gpu_recover; }

# One allocation serves both steps, so that what happens once happens to both.
never_drains() {
	gpu_policy "${@:3}" "gpu_fault = drain"
	run slurm_as_user salloc -Q --gres=gpu:2 sh -c 'srun echo plain ran; srun --train-gpu=tma echo tma ran; true'
	expect_line "plain ran"
	if [ "$2" = runs ]; then expect_line "tma ran"; else refute_output "tma ran"; fi
	if [ "$1" != - ]; then
		# What is no fault of a GPU's may be kept from users, but not from the site.
		grep -F "trainrig: job" "$CLUSTER/log/n1.log" | tail -n 1 | grep -qF "[$1]"
	elif [ "$2" = runs ]; then
		refute_output trainrig
	fi
	[ "$2" = runs ] || expect_output "trainrig: refused: n1"
	expect_no_drain
}

drains() {
	gpu_policy "${@:3}" "gpu_fault = drain"
	run slurm_as_user srun --gres=gpu:2 echo the job ran
	[ "$status" != 0 ]
	refute_output "the job ran"
	expect_drained n1 "[$1]"
	gpu_recover
}

@test "healthy GPUs" { fakes_each_case healthy never_drains; }
@test "warnings" { fakes_each_case warn never_drains; }
@test "checks that can't finish" { fakes_each_case unchecked never_drains; }
@test "proven faults" { fakes_each_case faulty drains; }
