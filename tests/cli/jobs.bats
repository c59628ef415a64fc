#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# What check says about a script, and the user's switch. tests/judge_jobs has the sample jobs.
# shellcheck disable=SC2016,SC2154  # the scripts are text, and common.bash sets top
load ../common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

write_job() { touch train.py && printf '%s\n' '#!/bin/bash' '#SBATCH -N1 --gpus-per-node=4' "$@" >job.sh; }

@test "strict refuses what is proven, and only warns of a guess" {
	write_job 'torchrun --nproc_per_node=8 train.py'
	run trainrig check job.sh
	expect_status 0
	expect_output "accepted with warnings"
	run trainrig check --strict job.sh
	expect_status 1
	run trainrig check --train-check=strict job.sh
	expect_status 1
	expect_output "refused: job.sh:3: "
	run env TRAINRIG_CHECK=strict trainrig check job.sh
	expect_status 1
	write_job 'torchrun --nproc_per_node=8 $NOT_SET train.py'
	run trainrig check --train-check=strict job.sh
	expect_status 0
	expect_output "(a guess"
	write_job 'source /nowhere/env.sh' 'torchrun --nproc_per_node=8 $NOT_SET train.py'
	run trainrig check --strict job.sh
	expect_status 0
	expect_output "not followed: job.sh, line 3: '/nowhere/env.sh'"
}

@test "a script's own options are followed, and check says where one is missing" {
	write_job 'while [[ $# -gt 0 ]]; do case $1 in --ranks) ranks=$2; shift 2;; esac; done' \
		'if [ $# != 0 ] || [ -z "${ranks:-}" ]; then exit 2; fi' 'torchrun --nproc_per_node=$ranks train.py'
	run trainrig check --strict job.sh -- --ranks 8
	expect_status 1
	expect_output "torchrun starts 8 ranks"
	run trainrig check --strict job.sh -- --ranks 4
	expect_status 0
	expect_output "torchrun: 1 node x 4 ranks"
	run trainrig check --strict job.sh
	expect_output "line 4: the script exits with an error here"
}

@test "check says what it understood" {
	echo '{"train_batch_size": "auto"}' >ds.json
	write_job 'torchrun --nproc_per_node=4 train.py --deepspeed ds.json --per_device_train_batch_size 2 --gradient_accumulation_steps 8'
	run trainrig check job.sh
	expect_output "torchrun: 1 node x 4 ranks; deepspeed: 2 x 8 x 4 = 64"
	run trainrig check --json --gpus-per-node=2 job.sh
	[ "$(jq -r '.understood[0].ranks, .findings[0].file, .findings[0].line' <<<"$output" | xargs)" = "4 job.sh 3" ]
	write_job 'srun --ntasks-per-node=4 python train.py' 'srun python train.py'
	run trainrig check job.sh
	expect_count 1 "understood: job.sh, line 3: no launcher: 1 node x 4 ranks"
	refute_output "line 4"
	write_job true
	run trainrig check job.sh
	expect_output "no launcher or trainer"
}

@test "a CUDA build is held to the policy's gpu_cc" {
	mkdir -p env/bin env/lib/python3.12/site-packages/torch
	printf '%s\n' "__version__ = '2.5.1+cu124'" "cuda = '12.4'" >env/lib/python3.12/site-packages/torch/version.py
	write_job 'env/bin/python train.py'
	printf '[site]\ngpu_cc = 10.0\n' >policy
	run trainrig check --policy=policy job.sh
	expect_output "no kernels for compute capability 10.0"
	printf '[site]\ngpu_cc = 9.0\n' >policy
	run trainrig check --strict --policy=policy job.sh
	expect_status 0
}

@test "--train-config takes YAML, a directory and a cached model" {
	mkdir -p hf/hub/models--org--m/{refs,snapshots/abc}
	printf abc >hf/hub/models--org--m/refs/main
	echo '{"num_attention_heads": 12}' >hf/hub/models--org--m/snapshots/abc/config.json
	printf '\xef\xbb\xbfnum_attention_heads: 12\r\n' >model.yaml
	for name in model.yaml hf/hub/models--org--m/snapshots/abc org/m; do
		run env HF_HOME="$PWD/hf" trainrig check --gres=gpu:8 --train-tp=8 --train-config=$name
		expect_output "[model.heads]"
	done
}

@test "files past a limit give a note, and the job is accepted" {
	echo 'bash again.sh' >again.sh
	write_job 'bash again.sh'
	run trainrig check --strict job.sh
	expect_status 0
	expect_output "more than 16 levels"
	echo true >one.sh
	write_job "$(printf '. ./one.sh\n%.0s' {1..70})"
	run trainrig check --strict job.sh
	expect_output "more than 64 files"
	echo 'k0: &k0 [xxxxxxxx]' >bomb.yaml
	for i in {1..30}; do echo "k$i: &k$i [*k$((i - 1)), *k$((i - 1))]"; done >>bomb.yaml
	write_job 'axolotl train bomb.yaml'
	run trainrig check --strict job.sh
	expect_status 0
	expect_output "past 16 MiB"
}

@test "one fault in an allocator variable is reported once" {
	local name=PYTORCH_CUDA_ALLOC_CONF
	write_job "export $name=\${$name:-}" 'python train.py' "$name=\$$name python train.py"
	run env $name=expandable_segments:true trainrig check --train-check job.sh
	expect_count 1 "[alloc.value]"
	write_job "$name=expandable_segments:true python train.py" "$name=expandable_segments:yes python train.py"
	run trainrig check job.sh
	expect_count 2 "[alloc.value]"
}
