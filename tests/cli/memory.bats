#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The memory floor in check and plan.
load ../common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

field() { jq -c "$1" <<<"$output"; }

@test "check prints the floor and its sum, and never says that a job fits" {
	job=(-N1 --gpus-per-node=8 --train-model=params=7B --train-memory=shard=zero2)
	run trainrig check "${job[@]}" --gpu-memory=40G
	expect_status 0
	expect_output "at least 24.4 GiB"
	expect_output "7B parameters x (2 bytes on each GPU + 14 bytes sharded over 8 GPUs)"
	refute_output fit
	run trainrig check --json "${job[@]}"
	[ "$(field '[.memory, .deferred]')" = '[{"parameters":7000000000,"floor":26250000000},["memory.floor"]]' ]
	run trainrig check --json --gpus=8 --train-tp=2
	[ "$(field .memory)" = '{"parameters":null,"floor":null}' ]
}

@test "--gpu-memory stands in for the policy, and must be a size" {
	printf '[site]\ngpu_memory = 40G\n' >policy
	job=(--policy=policy --gpus=1 --train-model=params=8B --train-memory=weights=bf16)
	run trainrig check "${job[@]}"
	expect_status 1
	run trainrig check "${job[@]}" --gpu-memory=80GB
	expect_status 0
	for command in check plan; do
		run trainrig $command "${job[@]}" --gpu-memory=80
		expect_status 2
		expect_output "such as 80G"
	done
}

@test "plan counts a config file's model, and check accepts each layout" {
	echo '{"model_type": "llama", "hidden_size": 8192, "num_hidden_layers": 80, "vocab_size": 128256,
		"num_attention_heads": 64, "num_key_value_heads": 8, "intermediate_size": 28672}' >config.json
	job=(--gpus-per-node=8 --gpu-memory=80G --train-framework=megatron --train-config=config.json
		--train-memory=shard=zero1)
	run trainrig plan -N1 "${job[@]}"
	expect_status 1
	expect_output "No layout passes with a floor under 80.0 GiB"
	run trainrig plan -N2-4 "${job[@]}" --json
	[ "$(field '[.layouts[] | .floor + .room] | unique')" = "[$((80 << 30))]" ]
	while read -r floor flags; do
		# shellcheck disable=SC2086
		[ "$(trainrig check --json "${job[@]}" $flags | jq -c '[.verdict != "refuse", .memory]')" = \
			"[true,{\"parameters\":70553706496,\"floor\":$floor}]" ]
	done < <(jq -r '.layouts[] | [.floor, .flags[]] | join(" ")' <<<"$output" | awk 'NR % 7 == 0')
}

megatron() { # FLAG...: checks a 70B model on two nodes
	cat >job.sh <<-END
		#SBATCH -N2 --gpus-per-node=8
		srun torchrun --nnodes 2 --nproc_per_node 8 --rdzv_backend c10d ${program:-pretrain_gpt.py} \\
			--num-layers 80 --hidden-size 8192 --ffn-hidden-size 28672 --num-attention-heads 64 \\
			--group-query-attention --num-query-groups 8 --swiglu --vocab-size 128256 --bf16 \\
			--untie-embeddings-and-output-weights --tensor-model-parallel-size 8 $*
	END
	run trainrig check --gpu-memory=80G ${option:+"$option"} job.sh
	expect_status 0
}

@test "Megatron's flags give a floor that warns, with fixes in their own spelling" {
	megatron --pipeline-model-parallel-size 1
	expect_output "job.sh:2: a GPU must hold at least 147.8 GiB"
	expect_output "70.55B parameters x 18 bytes split over 8 GPUs"
	expect_output "try --pipeline-model-parallel-size 2"
	megatron --use-distributed-optimizer
	expect_output "(6 bytes split over 8 GPUs + 12 bytes sharded over 16 GPUs)"
	expect_output "try --nnodes 7 with --nodes=7"
	megatron --pipeline-model-parallel-size 2
	refute_output memory.floor
	expect_output "at least 73.9 GiB"
	megatron --num-experts 8 --moe-ffn-hidden-size 1024 --expert-model-parallel-size 2 --sequence-parallel
	expect_output "30.29B parameters x 18 bytes split over 8 GPUs, but for the 16.11B in experts split over 16"
	printf '[site]\nrefuse = script.*, memory.*\n' >policy
	option=--policy=policy megatron
	expect_output "[memory.floor]"
}

@test "any escape hatch or unknown size silences it" {
	# shellcheck disable=SC2016
	for flags in --optimizer-cpu-offload --use-precision-aware-optimizer "--optimizer sgd" --use-torch-fsdp2 \
		--fp8-param-gather --skip-train --freeze-LM "--spec a b" "--moe-layer-freq 2" --some-new-lora-flag \
		"--yaml-cfg a.yaml" --deepspeed '$MORE' '--pipeline-model-parallel-size $(cat pp)' '--num-layers $(cat n)'; do
		megatron "$flags"
		refute_output memory.floor
	done
	program=convert.py megatron
	refute_output memory.floor
	option=--train-memory=optimizer=none megatron
	refute_output '[memory.'
}

@test "a flag that a branch may add silences it too" {
	# shellcheck disable=SC2016
	megatron '$MORE'
	sed -i '1a MORE=""' job.sh
	run trainrig check --gpu-memory=80G job.sh
	expect_output memory.floor
	sed -i '2a if [ -e small ]; then MORE="--optimizer-cpu-offload"; fi' job.sh
	run trainrig check --gpu-memory=80G job.sh
	refute_output memory.floor
}

trainer() { # ZERO FLAG...: checks Llama-3-8B on four GPUs of 24 GiB
	mkdir -p model
	echo '{"model_type": "llama", "hidden_size": 4096, "num_hidden_layers": 32, "vocab_size": 128256,
		"num_attention_heads": 32, "num_key_value_heads": 8, "intermediate_size": 14336}' >model/config.json
	echo "{\"train_batch_size\": \"auto\", \"zero_optimization\": $1}" >ds.json
	echo "torchrun --nproc_per_node 4 train.py --model_name_or_path model --deepspeed ds.json ${*:2}" >job.sh
	run trainrig check -N1 --gpus-per-node=4 --mem=64G --gpu-memory=24G job.sh
	expect_status 0
}

@test "a model's directory and a DeepSpeed file give a floor that warns" {
	trainer '{"stage": 2}'
	expect_output "7.50B parameters x (2 bytes on each GPU + 14 bytes sharded over 4 GPUs)"
	expect_output "[memory.floor]"
	trainer '{"stage": 3, "offload_param": {"device": "none"}}' --optim adamw_torch --do_train --do_eval
	expect_output "[memory.floor]"
	trainer '{"stage": 2, "offload_optimizer": {"device": "cpu"}}'
	refute_output memory.floor
	expect_output "[memory.host]"
	for zero in '{"stage": "auto"}' '{"stage": 3, "offload_param": {"device": "cpu"}}' \
		'{"stage": 3}, "bf16": {"bf16_optimizer_states": true}' '{"stage": 3}, "optimizer": {"type": "Lion"}'; do
		trainer "$zero"
		refute_output memory.floor
	done
	for flags in --use_lora --load_in_4bit "--optim paged_adamw_8bit" --do_eval "--stage sft" "--tp_size 4"; do
		trainer '{"stage": 2}' "$flags"
		refute_output memory.floor
	done
}

@test "a trainer's model is found in the hub's cache by its id" {
	trainer '{"stage": 2}'
	mkdir -p hf/hub/models--org--m/{refs,snapshots}
	printf abc >hf/hub/models--org--m/refs/main
	mv model hf/hub/models--org--m/snapshots/abc
	sed -i 's|_path model|_path org/m|' job.sh
	run env HF_HOME="$PWD/hf" trainrig check -N1 --gpus-per-node=4 --gpu-memory=24G job.sh
	expect_output "[memory.floor]"
	run env HF_HOME="$PWD/other" trainrig check -N1 --gpus-per-node=4 --gpu-memory=24G job.sh
	refute_output memory.floor
}

@test "a vLLM server is held to its weights" {
	trainer null
	serve() { echo "$*" >job.sh && run trainrig check -N1 --gpus-per-node=4 --gpu-memory=12G --train-tp=4 job.sh; }
	serve vllm serve model --dtype bfloat16
	expect_output "at least 15.0 GiB of weights: 8.03B parameters x 2 bytes on each GPU"
	expect_count 1 warning:
	serve python -m vllm.entrypoints.openai.api_server --model model
	expect_output "[memory.floor]"
	# shellcheck disable=SC2016
	for flags in "-tp 2" --tensor-parallel-size=2 "--tensor-parallel 2" "-pp 2" '-tp $(nproc)' "-q awq" \
		"--cpu-offload-gb 8" "--config a.yaml" '$MORE'; do
		serve vllm serve model "$flags"
		refute_output "[memory.floor]"
	done
}

@test "a DeepSpeed file gives the keys that --train-memory leaves out" {
	trainer '{"stage": 3}'
	job=(--gpus=4 --gpu-memory=40G "--train-config=model/config.json,ds.json")
	run trainrig check "${job[@]}" --train-memory=weights=bf16
	expect_status 0
	expect_output "16 bytes sharded over 4 GPUs"
	refute_output warning
	run trainrig check "${job[@]}" --train-memory=shard=none
	expect_status 1
}

@test "plan says what it assumed, and leaves out what the framework rejects" {
	local job=(-N8 --gpus-per-node=8 --gpu-memory=80G "--train-model=params=70B,layers=80,heads=64")
	run trainrig plan "${job[@]}" --train-memory=shard=fsdp2,optimizer=adamw
	expect_output "Assumed: --train-memory=weights=fp32,optimizer=adam,shard=fsdp,offload=none, or 16 bytes"
	run trainrig plan --json --limit=0 "${job[@]}" --train-framework=deepspeed --train-memory=shard=zero3
	[ "$(field '[.layouts[].flags[] | select(startswith("--train-pp"))] | unique')" = '["--train-pp=1"]' ]
	run trainrig plan --json --limit=0 "${job[@]}" --train-framework=deepspeed --train-memory=shard=zero1
	expect_output --train-pp=2

	# --gpu-memory counts with no --train-memory, and the first rows differ in more than vpp.
	run trainrig plan --json --limit=8 "${job[@]}" --train-framework=megatron --train-global-batch=512
	[ "$(field '[.layouts[].room > 0] | unique')" = '[true]' ]
	[ "$(field '[.layouts[].flags[1:3]] | unique | length')" = 8 ]
}
