#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Rehearsals beside a real Slurm.
# shellcheck disable=SC2016,SC2154  # the scripts are text, and common.bash sets variables
bats_require_minimum_version 1.5.0
load common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }
setup() {
	cluster_reset
	enter_work "$CLUSTER"
}

submitter() { slurm "${as_user[@]}" env HOME="$WORK" PATH="$TRAINRIG_PREFIX/bin:/usr/bin:/bin" "$@"; }
queued() { slurm squeue -h | wc -l; }

@test "the job's and a step's variables are those of a real job" {
	cat >show <<-'END'
		#!/bin/bash
		[ "$SLURM_PROCID" = 0 ] || exit 0
		for name in SLURM_{NNODES,JOB_NUM_NODES,NTASKS,NPROCS,NTASKS_PER_NODE,TASKS_PER_NODE,CPUS_PER_TASK} \
			SLURM_{JOB_NODELIST,NODELIST,JOB_NAME,JOB_PARTITION,JOB_USER,SUBMIT_DIR,MEM_PER_NODE,NODEID,LOCALID} \
			SLURM_{GPUS,GPUS_PER_NODE,GPUS_PER_TASK,GTIDS,STEP_ID,STEP_NODELIST,STEP_NUM_NODES,STEP_NUM_TASKS} \
			SLURM_ARRAY_TASK_{ID,COUNT,MIN,MAX} SLURMD_NODENAME CUDA_VISIBLE_DEVICES MINE TRAINRIG_TP \
			MASTER_ADDR RANK WORLD_SIZE PWD; do
			echo "$1 $name=${!name-unset}"
		done
	END
	chmod 755 show
	while IFS='|' read -r job step; do
		printf '%s\n' '#!/bin/bash' "#SBATCH $job" './show batch' "srun $step ./show step" \
			'scontrol show hostnames' 'basename "$0"' >job.sh
		echo "$job | $step"
		submitter MINE=1 trainrig rehearse --verbose job.sh 2>rehearsed
		submitter MINE=1 sbatch -W -o real job.sh
		diff real rehearsed
	done <<-'END'
		-N4 --ntasks-per-node=2 --gpus-per-node=4 -c2 --mem=100M -J mine|
		-N4 --gres=gpu:2 -p debug -a 3|-N1 -n1 -w n1
		-N4 --ntasks-per-node=2 --gpus-per-task=1 --train-tp=2 --train-rendezvous|
		-w n2,n3 -N2 -n2 --gpus=16 --export=ALL,MINE=2|--export=ALL,RANK=3
	END
}

@test "sbatch and scancel reach no controller, whether stand-ins or the real ones" {
	id=$(submitter sbatch --parsable -H --wrap=true)
	cp "$(command -v sbatch)" real-sbatch
	cp "$(command -v scancel)" real-scancel
	write_job "sbatch -H --wrap=true; /usr/bin/scancel $id" \
		"timeout 3 ./real-sbatch -H --wrap=true & timeout 3 ./real-scancel $id & wait"
	run submitter trainrig rehearse --verbose job.sh
	expect_count 1 "Submitted batch job"
	expect_output "reached the end"
	[ "$(slurm squeue -h -o '%i %T')" = "$id PENDING" ]
	submitter ./real-scancel "$id"
	wait_for_job "$id"
}

@test "sbatch --train-rehearse refuses a job that would fail, and lets any other through" {
	make_venv
	write_job 'echo once >>ran' 'env/bin/python -c "import $1"'
	run submitter sbatch --train-rehearse job.sh secret_name
	expect_status 1
	expect_output "would fail: job.sh:4: ModuleNotFoundError: No module named 'secret_name' [rehearse.failed]"
	[ "$(queued)" = 0 ]
	grep rehearse.failed "$CLUSTER/decisions.log"
	run -1 grep secret_name "$CLUSTER/decisions.log"
	run submitter sbatch -W --train-rehearse job.sh json
	expect_status 0
	expect_output "trainrig: reached the end of the script"
	[ "$(cat ran)" = once ]
	run submitter sbatch --test-only --train-rehearse --wrap='exit 3'
	expect_status 0
	expect_output "[rehearse.unsure]"
	run -0 submitter sbatch --test-only --train-rehearse --train-ignore=rehearse.failed job.sh absent
}

@test "nothing is rehearsed unasked, under a site's denial, or inside a job" {
	make_venv
	write_job 'env/bin/python -c "import absent"'
	run -0 submitter sbatch --test-only --train-check=strict job.sh
	refute_output rehears
	run -0 submitter srun sbatch --test-only --train-rehearse job.sh
	refute_output rehears
	set_policy "rehearse = deny"
	run -0 submitter sbatch --test-only --train-rehearse job.sh
	expect_output "the site's policy has rehearse = deny [rehearse.stopped]"
	set_policy "rehearse = always"
	run -2 submitter trainrig rehearse job.sh
	expect_output "allow or deny"
}
