#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Where SPANK's prolog doesn't run: slurmd started before the plugin was listed.
# shellcheck disable=SC2154  # fakes.bash sets fakes

load ../common
load ../fakes/fakes
load gpu

start_cluster() {
	CLUSTER=$(cluster_dir)
	: >"$CLUSTER/plugstack.conf"
	NODES=1 cluster_up
	echo "required $TRAINRIG_PREFIX/lib/slurm/spank_trainrig.so policy=$POLICY" >"$CLUSTER/plugstack.conf"
	gpu_reset
	gpu_policy "gpu_fault = drain"
}

teardown() { cluster_down; }

@test "the step checks as the user, once for the job, and never drains" {
	start_cluster
	BATCH_WITH=slurm_as_user run batch --gres=gpu:2 --train-gpu=tma --wrap 'srun echo the job ran'
	[ "$output" = "the job ran" ]
	[ "$(probing_users)" = "$(job_user)" ]
	[ "$(fakes_called cuInit)" = 0,1 ]
	fakes_change 1.memory=wrong
	run slurm_as_user srun --gres=gpu:2 echo the job ran
	expect_status 78
	expect_output "0000:1b:00.0) returns wrong data"
	refute_output "the job ran"
	expect_no_drain
}

@test "Prolog= and Epilog= do the same as SPANK's, with the plugin's policy" {
	program=$TRAINRIG_PREFIX/libexec/trainrig/prolog
	EXTRA_CONF=$(printf '%s\n' "Prolog=$program" "Epilog=$program") start_cluster
	run slurm_as_user srun --gres=gpu:2 --train-gpu=tma ls "$fakes/state/n1"
	expect_status 0
	expect_line job-1
	wait_until test ! -e "$fakes/state/n1/job-1"
	[ "$(fakes_called nvmlInit_v2)" = -1,-1 ] # in the prolog and the epilog
	[ "$(probing_users)" = "$(id -u)" ]
	fakes_change 1.recovery=2
	run slurm_as_user srun --gres=gpu:2 echo the job ran
	refute_output "the job ran"
	expect_drained n1 "a reboot of the node [gpu.recovery]"
}
