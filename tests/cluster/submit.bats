#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The check in srun, sbatch and salloc.
load ../common

setup_file() {
	EXTRA_CONF='PartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE Hidden=YES
		PartitionName=mine Nodes=ALL ExclusiveUser=YES' cluster_up
}
teardown_file() { cluster_down; }
teardown() { expect_no_drain; }

setup() {
	cluster_reset
	layout=(--train-tp=8 --train-pp=2 --train-global-batch=512 --train-micro-batch=2)
	cat >job.sh <<-'END'
		#!/bin/sh
		echo "world=$TRAINRIG_WORLD_SIZE dp=$TRAINRIG_DP accum=$TRAINRIG_GRAD_ACCUM"
	END
	chmod 755 job.sh
}

jobs_so_far() { slurm scontrol show config | grep NEXT_JOB_ID; }

# expect_world GPUS CMD...: the client counts that many, as its refusal of an absurd dp shows.
expect_world() {
	run slurm "$2" --train-dp=99999 "${@:3}"
	expect_status 1
	expect_output "but on $1 GPU"
}

header() { printf '%s\n' '#!/bin/bash' "$@" 'true' >header.sh; }

@test "every client refuses before a job exists, and names the node counts that work" {
	before=$(jobs_so_far)
	for client in sbatch srun salloc; do
		run slurm_as_user "$client" -N3 --gpus-per-node=8 "${layout[@]}" ./job.sh
		expect_status 1
		expect_line "trainrig: refused: 24 GPUs (3 nodes x 8) do not divide into replicas of 16 (tp 8 x pp 2) [layout.world]"
		expect_line "trainrig:   try --nodes=2   (dp 1, 256 accumulation steps)"
		expect_line "trainrig:   or  --nodes=4   (dp 2, 128 accumulation steps)"
	done
	[ "$(jobs_so_far)" = "$before" ]
}

@test "with the fix it runs, for an ordinary user too" {
	BATCH_WITH=slurm_as_user run batch -N3 --gpus-per-node=8 "${layout[@]}" --nodes=4 job.sh
	expect_status 0
	[ "$output" = "world=32 dp=2 accum=128" ]
	run slurm_as_user salloc -N4 --gpus-per-node=8 "${layout[@]}" srun ./job.sh
	expect_status 0
	expect_count 4 "world=32 dp=2 accum=128"
}

@test "each offered fix is one that Slurm takes and runs" {
	for request in "-N3 -n24 --gres=gpu:h100:8" "-N3 --gpus=24" "-n24 --gpus-per-task=1" "--gres=gpu:7"; do
		read -ra words <<<"$request --train-tp=4 --train-pp=2 --train-global-batch=64"
		run slurm sbatch "${words[@]}" job.sh
		expect_status 1
		mapfile -t fixes < <(sed -n 's/^trainrig:   [tryo ]* \(--.*\)   (.*/\1/p' <<<"$output")
		[ ${#fixes[@]} -ge 2 ]
		for fix in "${fixes[@]}"; do
			read -ra flags <<<"$fix"
			run slurm sbatch --test-only "${words[@]}" "${flags[@]}" job.sh
			expect_status 0
		done
	done
}

@test "bad input is one line that names the option and the value" {
	before=$(jobs_so_far)
	for value in 0 -1 8x 2.5 2147483648 "" $'8\n\e[2J' "$(printf '1%.0s' {1..5000})"; do
		run slurm sbatch -N3 --gres=gpu:8 --train-pp=16 "--train-tp=$value" job.sh
		expect_status 1
		expect_count 1 "trainrig:"
		expect_output "refused: --train-tp='${value:0:1}"
		refute_output $'\e'
	done
	[ "$(jobs_so_far)" = "$before" ]
	run slurm srun --train-tp=x --train-tp=1 true
	expect_status 0
}

@test "every way of asking gives the world" {
	expect_world 6 sbatch -N2 --gres=gpu:3 job.sh
	expect_world 6 srun -N2 --gres=gpu:h100:3 true
	expect_world 1 salloc --gres=gpu true
	expect_world 12 sbatch -N2 --gpus=h100:12 job.sh
	expect_world 12 sbatch -G12 --array=1-3 --wrap true
	expect_world 10 srun -n5 --gpus-per-task=h100:2 true
	expect_world 16 sbatch -N4 -n2 --gpus-per-node=8 job.sh
	SBATCH_GRES=gpu:5 expect_world 10 sbatch -N2 job.sh
	header '#SBATCH -N3 --gres=gpu:2'
	expect_world 6 sbatch <header.sh
	expect_world 6 sbatch < <(cat header.sh)
	expect_world 8 sbatch -N4 header.sh
	if slurm sbatch --help | grep -q -- --tres-per-task; then
		expect_world 6 sbatch -n3 --tres-per-task=gres/gpu=2 job.sh
	fi
}

@test "real headers give the same world in sbatch and in trainrig check" {
	while IFS='|' read -r world first rest; do
		IFS='|' read -ra lines <<<"$first|$rest"
		header "${lines[@]/#/#SBATCH }"
		run slurm sbatch --train-dp=99999 header.sh
		# Newer releases reject the sixth header themselves.
		[[ $output == *"are mutually exclusive"* ]] || expect_output "but on $world GPU"
		run trainrig check --train-dp=99999 header.sh
		expect_output "but on $world GPU"
	done <<-'END'
		192|--nodes=24  # of the partition|--ntasks-per-node=1  # only one|--gres=gpu:8  # GPUs
		64|--nodes=8|--gres=gpu:a100:8
		32|--ntasks=4|--nodes=4|--gpus-per-task=8
		4096|--nodes=1024|--ntasks-per-node=4|--gpus-per-node=4|--constraint=gpu&fast
		32|--nodes=4|--gpus-per-node=8|--tasks-per-node=1
		16|--nodes=2|--ntasks=2|--ntasks-per-node=1|--gpus-per-node=8|--gpus-per-task=8|--gres=gpu:8
		4|-C gpu|-J name|--ntasks-per-node 4|--gpus-per-node 4
		4|--nodes=4|--gpus=4
	END
}

@test "real headers that prove no world pass" {
	while IFS='|' read -ra lines; do
		header "${lines[@]/#/#SBATCH }"
		run slurm sbatch -N2 --test-only --train-dp=99999 header.sh
		expect_status 0
		refute_output trainrig
		run trainrig check --json --train-dp=99999 header.sh
		[ "$(jq -c .deferred <<<"$output")" = '["layout.dp"]' ]
	done <<-'END'
		--nodes=2|--exclusive
		--nodes=9|--ntasks-per-node 1
		-t 0:30:00 --exclusive --mem=0 --overcommit --ntasks-per-node=8
	END
}

@test "a heterogeneous job only warns, however it is written, unless it gives its world" {
	header '#SBATCH -N1 --gpus-per-node=8 --train-tp=16' '#SBATCH hetjob' '#SBATCH -N1 --gpus-per-node=0'
	for way in "sbatch -H header.sh" "sbatch -H <header.sh" "cd / && PATH=$PWD:\$PATH sbatch -H header.sh" \
		"(sleep 0.3; sed s/hetjob/HetJob/ header.sh) | sbatch -H -p gpu" \
		"sbatch -H --gres=gpu:8 --train-tp=16 : --gres=gpu:8 job.sh" "trainrig check header.sh"; do
		run slurm bash -c "$way"
		expect_status 0
		expect_count 1 "warning: 8 GPUs do not divide"
	done
	run slurm srun --gres=gpu:8 --train-tp=16 : --gres=gpu:8 ./job.sh
	expect_status 0
	expect_count 2 "world= dp="
	run slurm srun --gres=gpu:8 --train-tp=8 --train-world=16 : --gres=gpu:8 ./job.sh
	expect_count 2 "world=16 dp=2"
	run slurm sbatch -H --train-tp=8 --gres=gpu:8 : --train-tp=4 --gres=gpu:4 job.sh
	expect_output "[layout.components]"
	run slurm sbatch --train-world=24 header.sh
	expect_status 1
}

@test "a node range is refused only if no size fits, and is decided on the node" {
	run slurm sbatch -N1-3 --gres=gpu:8 --train-pp=32 job.sh
	expect_status 1
	expect_output "no node count from 1 to 3 fits"
	for request in "-N2-4 --ntasks-per-node=1" "-n16" "-N1-4 --ntasks-per-node=8"; do
		read -ra words <<<"$request"
		run slurm sbatch --test-only "${words[@]}" --gres=gpu:8 --train-pp=32 job.sh
		expect_status 0
		expect_output "will start only on 4"
	done
	run batch -N3-4 --gres=gpu:8 --train-pp=16 job.sh
	expect_status 0
	expect_output "will start only on 4"
	expect_line "world=32 dp=2 accum="
	run batch -N2-3 --gres=gpu:8 --train-pp=16 job.sh
	expect_status 78
	expect_count 1 "refused: 24 GPUs"
}

@test "config files are read once, at submit, and options override them" {
	echo '{"train_batch_size": 64, "train_micro_batch_size_per_gpu": 2, "gradient_accumulation_steps": "auto"}' >ds.json
	run slurm_as_user sbatch --gres=gpu:3 --train-config=ds.json job.sh
	expect_status 1
	expect_output "global batch 64 is not a multiple of 6"
	run batch --gres=gpu:4 --train-config=ds.json --train-micro-batch=4 --wrap 'rm ds.json; srun ./job.sh'
	[ "$output" = "world=4 dp=4 accum=4" ]
	mkdir sub
	echo '{"train_batch_size": 2}' >sub/ds.json
	run slurm sbatch -D sub --gres=gpu:3 --train-config=ds.json job.sh
	expect_output "global batch 2 is not"
	mkfifo pipe
	run slurm sbatch --train-config=pipe job.sh
	expect_status 1
	expect_output "is a pipe"
	run batch --train-config=later.json job.sh
	expect_status 0
	expect_count 2 "[config.missing]"
}

@test "a job with no option is untouched, and no accepted job costs another RPC" {
	run batch -N2 --gres=gpu:3 --wrap 'env; srun env'
	expect_status 0
	refute_output "SPANK_TRAINRIG"
	refute_output "TRAINRIG_TP"
	refute_output "trainrig:"
	[ ! -s "$CLUSTER/decisions.log" ]
	rpcs() { slurm sdiag | sed -n 's/^\s*\(REQUEST_[A-Z_]*\) *(.*count:\([0-9]*\).*/\1 \2/p' | grep -E 'JOB_INFO|NODE_INFO|PARTITION_INFO|STEP_INFO|BUILD_INFO' | sort; }
	before=$(rpcs)
	slurm srun -N4 --gpus-per-node=8 "${layout[@]}" --train-rendezvous true
	[ "$(rpcs)" = "$before" ]
}

@test "a job in a partition of whole nodes is judged by all their GPUs" {
	BATCH_WITH=slurm_as_user run batch -p whole -N1 --gres=gpu:1 --train-tp=8 job.sh
	expect_status 0
	[ "$output" = "world=8 dp=1 accum=" ]
	run slurm sbatch -p whole -N1 --gres=gpu:1 --train-tp=16 job.sh
	expect_status 1
	expect_output "[layout.world]"
}

@test "the same job is refused in a partition that shares nodes, if only within one user" {
	for partition in gpu mine; do
		run slurm sbatch -p $partition -N1 --gres=gpu:1 --train-tp=8 job.sh
		expect_status 1
		expect_output "[layout.world]"
	done
}

@test "the clients' help lists the options" {
	run slurm sbatch --help
	expect_output "--train-global-batch=N"
	expect_output "[trainrig]"
}
