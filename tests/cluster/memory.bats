#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The memory floor at submit, and on nodes with simulated GPUs.
load ../common
load ../fakes/fakes
load gpu

setup_file() { cluster_up; }
teardown_file() { cluster_down; }
setup() { gpu_reset; }
teardown() { gpu_recover; }

# 59.6 GiB on each GPU, unless it is sharded.
model=(--train-model=params=8B --train-memory=weights=bf16)

@test "sbatch refuses by the policy's size, and takes the fix that it offers" {
	gpu_policy "gpu_memory = 40G"
	run slurm sbatch -N1 --gpus-per-node=2 "${model[@]}" --wrap true
	expect_status 1
	expect_output "the largest GPU that the job can get has 40.0 GiB [memory.floor]"
	read -ra fix < <(sed -n 's/.*trainrig:   try \(.*\)   (.*/\1/p' <<<"$output")
	fakes_play model=a100
	run slurm_as_user srun -N1 --gpus-per-node=2 "${model[@]}" "${fix[@]}" echo the job ran
	[ "$output" = "the job ran" ]
}

@test "with no size in the policy, the node's own GPUs decide, and nothing drains" {
	gpu_policy "gpu_fault = drain"
	fakes_play n2:model=a100
	run slurm_as_user srun -w n1 --gres=gpu:1 "${model[@]}" echo the job ran
	[ "$output" = "the job ran" ]
	run slurm_as_user srun -w n2 --gres=gpu:1 "${model[@]}" echo the job ran
	expect_status 78
	expect_output "the job's largest GPU on n2 has 40.0 GiB [memory.floor]"
	run slurm_as_user srun -N2 -w n1,n2 --gres=gpu:1 "${model[@]}" sleep 300
	expect_status 137
	expect_count 1 "[memory.floor]"
	expect_no_drain
}

@test "a config file's count and quantization travel to the node" {
	sizes='"model_type": "llama", "hidden_size": 8192, "num_hidden_layers": 80, "vocab_size": 128256,
		"num_attention_heads": 64, "num_key_value_heads": 8, "intermediate_size": 28672'
	job=(--gres=gpu:1 --train-config=config.json --train-memory=optimizer=none --wrap true)
	echo "{$sizes}" >config.json
	run batch "${job[@]}"
	expect_output "69.50B parameters x 2 bytes"
	echo "{$sizes, \"quantization_config\": {\"bits\": 4}}" >config.json
	run batch "${job[@]}"
	expect_status 0
	refute_output trainrig
}

@test "an offloaded optimizer is held against --mem" {
	job=(--test-only -N1 --gres=gpu:1 --train-model=params=50M "--train-memory=shard=zero2,offload=optimizer")
	run slurm sbatch "${job[@]}" --mem=500 --wrap true
	expect_output "[memory.host]"
	run slurm sbatch "${job[@]}" --mem=600M --wrap true
	refute_output trainrig
}

@test "a step that only inherits --train-memory is not judged by it" {
	job=(-N2 -w "n1,n3" --gres=gpu:8 --train-model=params=70B --train-memory=shard=fsdp)
	run batch "${job[@]}" --wrap 'srun -N1 --gres=gpu:2 --train-micro-batch=1 echo ran'
	expect_status 0
	[ "$output" = ran ]
	run batch "${job[@]}" --wrap 'srun -N1 --gres=gpu:2 --train-micro-batch=1 --train-memory=shard=fsdp echo ran'
	expect_output "[memory.floor]"
}
