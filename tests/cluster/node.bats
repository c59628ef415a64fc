#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The second check, the exports, and what inner steps and nested jobs inherit.
# shellcheck disable=SC2016  # the jobs expand their own variables
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }
teardown() { expect_no_drain; }

setup() {
	cluster_reset
	cat >show <<-'END'
		#!/bin/sh
		echo "$1 world=$TRAINRIG_WORLD_SIZE tp=$TRAINRIG_TP dp=$TRAINRIG_DP global=$TRAINRIG_GLOBAL_BATCH"
	END
	chmod 755 show
}

script() { printf '%s\n' '#!/bin/bash' "$@" >job.sh; }

@test "a refusal on the node fails the job with one message, whatever its tasks" {
	run slurm_as_user srun -N2-3 -n12 --gres=gpu:8 --train-pp=16 echo ran
	expect_status 78
	expect_count 1 "trainrig: refused: 24 GPUs"
	refute_output ran$'\n'
	refute_output "spank"
	run batch --exclusive --train-tp=16 --wrap 'echo ran'
	expect_count 1 "trainrig: refused: 8 GPUs"
	[ "$(job_field JobState)" = FAILED ]
	[ "$(job_field Restarts)" = 0 ]
}

@test "a job that is resized while it waits is judged at its new size" {
	id=$(slurm sbatch --parsable -H -N2 --gres=gpu:8 --train-pp=16 -o out --wrap 'echo ran')
	slurm scontrol update job "$id" numnodes=3-3
	slurm scontrol release "$id"
	wait_for_job "$id"
	grep -q "refused: 24 GPUs" out

	id=$(slurm sbatch --parsable -H -N2 --gres=gpu:8 --train-tp=4 -o out --wrap 'srun -N1 ./show step')
	slurm scontrol update job "$id" Gres=gpu:4
	slurm scontrol release "$id"
	wait_for_job "$id"
	grep -qx "step world=8 tp=4 dp=2 global=" out
}

@test "a job that skipped the client check is judged on the node" {
	sed "s|^PlugStackConfig=.*|PlugStackConfig=/dev/null|" "$SLURM_CONF" >own.conf
	for request in "-N3 --gpus-per-node=8" "-N3 --gpus=24" "-n24 --gpus-per-task=1" "--gres=gpu:8"; do
		read -ra words <<<"$request"
		run slurm env SLURM_CONF="$PWD/own.conf" SLURM_SPANK__SLURM_SPANK_OPTION_trainrig_train_pp=16 \
			sbatch --parsable -o out "${words[@]}" --wrap 'echo ran'
		wait_for_job "$output"
		grep -q "refused: .* do not divide into replicas of 16" out
	done
}

@test "an exclusive node's GPUs are the world of its inner steps too, and more nodes only warn" {
	run batch --exclusive --train-tp=4 --wrap './show batch; srun -n1 ./show step'
	expect_line "batch world=8 tp=4 dp=2 global="
	expect_line "step world=8 tp=4 dp=2 global="
	TRAINRIG_DP=stale run batch -N2 --exclusive --train-tp=4 --wrap './show batch; srun true'
	expect_status 0
	expect_line "batch world= tp=4 dp= global="
	expect_count 1 "[layout.unchecked]"
}

@test "an inner step keeps the job's world unless it types a layout of its own" {
	script 'srun -N1 ./show small' 'srun -N1 --gres=gpu:1 --export=NONE ./show none' \
		'srun -N1 --train-tp=4 --train-pp=1 ./show own' 'srun -N1 -w n2 --train-tp=2 --train-pp=1 ./show named' \
		'srun -N3 --train-tp=8 ./show refused' 'srun -N1 ./show after'
	run batch -N4 --gres=gpu:8 --train-tp=8 --train-pp=2 --train-dp=2 --train-global-batch=64 job.sh
	expect_status 0
	expect_line "small world=32 tp=8 dp=2 global=64"
	expect_line "none world=32 tp=8 dp=2 global=64"
	expect_line "own world=8 tp=4 dp=2 global=64"
	expect_line "named world=8 tp=2 dp=4 global=64"
	expect_line "after world=32 tp=8 dp=2 global=64"
	expect_count 1 "trainrig: refused: 24 GPUs"
}

@test "a step's own config file is judged by the step" {
	echo '{"train_batch_size": 8, "train_micro_batch_size_per_gpu": 1, "gradient_accumulation_steps": 1}' >ds.json
	run batch -N2 --gres=gpu:8 --train-tp=1 --wrap 'srun -N1 --train-config=ds.json ./show step'
	expect_line "step world=8 tp=1 dp=8 global=8"
}

@test "a step in several parts keeps its job's world" {
	run batch -N3 --gres=gpu:8 --train-tp=8 --wrap 'srun -N2 ./show first : -N1 ./show second'
	expect_count 2 "first world=24 tp=8 dp=3"
	expect_count 1 "second world=24 tp=8 dp=3"
	refute_output trainrig:
}

@test "a heterogeneous job exports only what holds for all of it, and passes nothing on" {
	script '#SBATCH --gres=gpu:8 --train-world=12' '#SBATCH hetjob' '#SBATCH --gres=gpu:4' \
		"srun --het-group=1 sh -c './show part; echo per_node=\$TRAINRIG_GPUS_PER_NODE.'" \
		"sbatch -W -o inner.out --gres=gpu:8 --train-tp=4 --wrap './show nested; srun ./show its_step'" 'cat inner.out'
	run batch job.sh
	expect_line "part world=12 tp=1 dp=12 global="
	expect_line "per_node=."
	expect_line "nested world=8 tp=4 dp=2 global="
}

@test "a fix made on the node keeps to the job's nodes" {
	run batch -w 'n[1-3]' --gres=gpu:8 --train-pp=16 --wrap true
	expect_output "try --train-pp="
	refute_output "--nodes"
	run batch -N2 --gres=gpu:8 --wrap 'srun --train-tp=3 true'
	expect_output "refused: 16 GPUs"
	refute_output "--nodes=3"
}

@test "a step can declare a layout in a job that declared none" {
	run batch -N2 --gres=gpu:4 --wrap 'srun --train-tp=2 ./show good; srun --train-tp=3 ./show bad'
	expect_count 2 "good world=8 tp=2 dp=4"
	expect_count 1 "trainrig: refused: 8 GPUs (2 nodes x 4)"
}

@test "a job-wide total is not taken for a smaller step's, nor an uneven share for all" {
	run batch -N2 --gpus=12 --train-tp=4 --wrap 'echo "per_node=$TRAINRIG_GPUS_PER_NODE."; srun ./show all'
	expect_line "per_node=."
	expect_count 2 "all world=12 tp=4 dp=3"
}

@test "a nested sbatch inherits nothing" {
	printf '%s\n' '#!/bin/sh' '#SBATCH --train-tp=2 --gres=gpu:2' './show own' >inner.sh
	script 'sbatch -W -o own.out inner.sh' \
		"sbatch -W -o plain.out --wrap './show plain; echo \"addr=\$MASTER_ADDR.\"'" 'cat own.out plain.out'
	run batch --gres=gpu:8 --train-tp=8 --train-global-batch=64 --train-rendezvous job.sh
	expect_line "own world=2 tp=2 dp=1 global="
	expect_line "plain world= tp= dp= global="
	expect_line "addr=."
}

@test "the figures survive --export and a requeue" {
	run batch --export=PATH --gres=gpu:8 --train-tp=4 --wrap './show batch; srun ./show step'
	expect_line "batch world=8 tp=4 dp=2 global="
	expect_line "step world=8 tp=4 dp=2 global="
	run slurm srun --export=NONE --gres=gpu:8 --train-tp=4 ./show none
	expect_line "none world=8 tp=4 dp=2 global="
	run batch --export=NONE --gres=gpu:8 --train-tp=4 --wrap './show none'
	expect_line "none world=8 tp=4 dp=2 global="

	script './show "try${SLURM_RESTART_COUNT:-0}"' \
		'[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue "$SLURM_JOB_ID"; sleep 60; }'
	id=$(slurm sbatch --parsable -o out --open-mode=append --gres=gpu:8 --train-tp=4 job.sh)
	for _ in {1..60}; do
		grep -qs try1 out && break
		state=$(slurm squeue -h -j "$id" -o %T)
		sleep 2 # slurmd refuses a job in the second in which it killed it
		[ "$state" != PENDING ] || slurm scontrol update job "$id" StartTime=now || true
	done
	grep -qx "try1 world=8 tp=4 dp=2 global=" out
}

@test "rendezvous follows the step, and leaves the user's own values" {
	cat >meet <<-'END'
		#!/bin/sh
		echo "$1 $MASTER_ADDR rank=$RANK/$WORLD_SIZE local=$LOCAL_RANK port=$MASTER_PORT"
	END
	chmod 755 meet
	script './meet batch' 'srun -O --ntasks-per-node=2 -n4 ./meet ranks' 'srun -N1 -n1 -w n3 ./meet one' \
		'MASTER_PORT=1234 srun -N1 -n1 ./meet mine' 'srun -N1 -n1 --export=ALL,MASTER_PORT=4321 ./meet mine'
	run batch -N2 -w 'n[2-3]' --gres=gpu:2 --train-rendezvous job.sh
	expect_output "batch n2 rank=/ local= port=2"
	expect_output "ranks n2 rank=0/4 local=0 port=2"
	expect_output "ranks n2 rank=3/4 local=1 port=2"
	expect_output "one n3 rank=/ local= port=2"
	expect_output "local= port=1234"
	expect_output "local= port=4321"
	[ "$(grep ^ranks <<<"$output" | sed 's/.*port=//' | sort -u | wc -l)" = 1 ]
	[ "$(grep -v ^mine <<<"$output" | sed 's/.*port=//' | sort -u | wc -l)" = 3 ]

	run slurm srun --train-rendezvous --train-world=2 -n1 : -n1 ./meet het
	expect_output "rank=1/2"
	[ "$(cut -d' ' -f2,5 <<<"$output" | grep port= | sort -u | wc -l)" = 1 ]
}
