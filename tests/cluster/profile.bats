#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# How the profiler is armed. tests/torch has what it then records.
# shellcheck disable=SC2016  # the jobs expand these
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	hook=$TRAINRIG_PREFIX/share/trainrig/python
	export PYTHONPATH=/mine
}

@test "a bad schedule never reaches the queue" {
	run slurm sbatch --train-profile=wiat=5 --wrap true
	expect_status 1
	expect_output "the nearest is 'wait'"
	refute_output "Submitted"
}

@test "tasks get the installed hook, and nothing is written before there is a trace" {
	run slurm_as_user srun -N4 -n32 --train-profile=wait=5 printenv PYTHONPATH
	expect_status 0
	expect_count 32 "$hook:/mine"
	refute_output "trainrig:"
	[ -z "$(ls -A)" ]
}

@test "inner steps inherit the profile, wherever they start, and the path does not grow" {
	run batch --train-profile=wait=5 --train-profile-dir=out --train-profile-ranks=all --wrap '
		show="printenv PYTHONPATH TRAINRIG_PROFILE TRAINRIG_PROFILE_DIR TRAINRIG_PROFILE_RANKS"
		$show; cd /; srun $show'
	expect_status 0
	[ "$(sort -u <<<"$output" | wc -l)" = 4 ]
	expect_line "$hook:/mine"
	expect_line "$PWD/out"
	expect_line all
	expect_count 2 "wait=5,warmup=1,active=3"
}

@test "a job submitted from a profiled job is not profiled" {
	run batch --train-profile=wait=5 --wrap 'sbatch --parsable --output=inner.out --wrap env'
	expect_status 0
	wait_for_job "$output"
	run cat inner.out
	expect_line PYTHONPATH=/mine
	refute_output TRAINRIG_PROFILE
}

@test "a job that does not ask is left alone" {
	run slurm env TRAINRIG_PROFILE=wait=9 srun env
	expect_line PYTHONPATH=/mine
	expect_line TRAINRIG_PROFILE=wait=9
	[ ! -e trainrig-traces ]
}

@test "a denied profile is refused, and in warn mode runs unprofiled" {
	set_policy "profile = deny"
	run slurm srun --train-profile=wait=5 env
	expect_status 1
	expect_output "[policy.profile]"
	set_policy "profile = deny" "mode = warn"
	run slurm srun --train-profile=wait=5 env
	expect_status 0
	expect_output "[policy.profile]"
	expect_line PYTHONPATH=/mine
	refute_output TRAINRIG_PROFILE=
}

@test "a directory that cannot be written warns once, and the job runs" {
	run slurm srun -N1 -n3 --export=ALL,TMPDIR="$PWD" --train-profile=wait=5 \
		--train-profile-dir=/dev/null/out echo ran
	expect_status 0
	expect_count 3 ran
	expect_count 1 "cannot write the trace directory"
	expect_no_drain
}

@test "the hook does not hide a PYTHONPATH that a step is given by --export" {
	unset PYTHONPATH
	run batch --train-profile=wait=5 --wrap 'srun --export=ALL,PYTHONPATH=/code printenv PYTHONPATH'
	expect_line "$hook:/code"
}

@test "a smaller step runs though it lacks a rank that the job profiles" {
	run batch -N2 --gpus-per-node=8 --train-profile=wait=5 --train-profile-ranks=0,8 \
		--wrap 'srun -N1 --train-tp=1 echo ran'
	expect_status 0
	expect_count 1 "warning: --train-profile-ranks names rank 8"
	expect_line ran
}
