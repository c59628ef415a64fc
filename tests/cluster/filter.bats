# SPDX-License-Identifier: Apache-2.0
# The controller's filter, in a real slurmctld.
bats_require_minimum_version 1.5.0
load ../common

layout=(--gpus-per-node=8 --train-tp=8 --train-pp=2)

setup_file() {
	CLUSTER=$(cluster_dir)
	sed "s|trainrig.policy = nil|trainrig.policy = '$CLUSTER/trainrig.conf'|" \
		"$TRAINRIG_PREFIX/share/trainrig/job_submit.lua" >"$CLUSTER/job_submit.lua"
	EXTRA_CONF=$'JobSubmitPlugins=lua\nPartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE' cluster_up
	# A user's own configurations: one with a policy that never refuses, one with no plugin.
	for own in lax bare; do
		sed "s|^PlugStackConfig=.*|&.$own|" "$SLURM_CONF" >"$SLURM_CONF.$own"
	done
	sed "s|policy=.*|&.lax|" "$CLUSTER/plugstack.conf" >"$CLUSTER/plugstack.conf.lax"
	printf '%s\n' '[site]' 'mode = audit' "log = $CLUSTER/client.log" >"$POLICY.lax"
}

teardown_file() { cluster_down; }

setup() {
	cluster_reset
	log_start=$(($(wc -l <"$CLUSTER/log/slurmctld.log") + 1))
}

teardown() { slurm scancel --partition=gpu,debug,whole; }

with() { slurm env "SLURM_CONF=$SLURM_CONF.$1" "${@:2}"; }
held() { with "$1" sbatch --parsable --hold --wrap=true "${@:2}"; }
controller_log() { tail -n "+$log_start" "$CLUSTER/log/slurmctld.log"; }
records() { controller_log | grep -o '{"schema".*'; }

@test "sbatch, salloc and srun are refused though their own check is off" {
	for command in "sbatch --wrap=true" "sbatch --export=NONE --wrap=true" "salloc true" "srun true"; do
		read -ra words <<<"$command"
		run with lax "${words[0]}" -N3 "${layout[@]}" "${words[@]:1}"
		expect_status 1
		expect_output "refused: 24 GPUs (3 nodes x 8) do not divide into replicas of 16"
		expect_output "try --nodes=2"
	done
	[ -z "$(slurm squeue -h)" ]
	run -0 trainrig report --json <(controller_log)
	jq -e '.by_stage.controller.refused == 4 and .by_partition.gpu.refused == 4' <<<"$output"
}

@test "good jobs and jobs with no option run, in silence and logged once" {
	run -0 batch -N2 "${layout[@]}" --wrap='printenv TRAINRIG_WORLD_SIZE'
	[ "$output" = 16 ]
	run -0 slurm srun -N3 --gpus-per-node=8 true
	[ -z "$output" ]
	run -1 grep -i -e trainrig: -e lua: <(controller_log)
	[ "$(wc -l <"$CLUSTER/decisions.log")" = 1 ]
}

@test "a client with no plugin is judged by its environment, and by require_layout" {
	run with bare env SLURM_SPANK__SLURM_SPANK_OPTION_trainrig_train_tp=16 \
		sbatch --gpus-per-node=8 --wrap=true
	expect_status 1
	expect_output "[layout.world]"
	set_policy "[scope strict]" "partitions = gpu" "require_layout = yes"
	run -1 held bare --gres=gpu:1
	expect_output "[policy.require_layout]"
	run -0 held bare --gres=gpu:1 --partition=debug
	run -0 held bare
}

@test "the controller counts the GPUs of a request as the client does" {
	set_policy "gpus_per_node = 8"
	sed -i '/gpus_per_node/d; $a gpus_per_node = 8' "$POLICY.lax"
	while read -ra request; do
		run -1 held lax "${request[@]}" --train-world=1000 --train-tp=7
		[[ $output != *"mutually exclusive"* ]] || continue # newer clients take one of the two
		expect_output "error: trainrig: refused"
		client=$(tail -n 1 "$CLUSTER/client.log" | jq .gpus) controller=$(records | tail -n 1 | jq .gpus)
		[ "$client" = "$controller" ] || echo "${request[*]}: $client GPUs, but $controller"
	done >differences <<-END
		-N1
		--gres=gpu
		-N2 --gres=gpu:h100:4
		-N2 --gpus-per-node=h100:2
		-N2 --gres=gpu:8 --gpus-per-node=8
		-N2-4 --gpus-per-node=8
		-N2-4 --gpus-per-node=8 --ntasks-per-node=8
		-N4 -n2 --gres=gpu:8
		-n16 --gres=gpu:8
		-n16 --ntasks-per-node=8 --gres=gpu:8
		-w n[1-3] --gres=gpu:8
		--gpus=12
		-N2 --gpus=h100:12
		--gpus=16 --gpus-per-node=8
		-n6 --gpus-per-task=2
		-N2 --ntasks-per-node=4 --gpus-per-task=1
		-N2 -n2 --gpus-per-task=8 --cpus-per-task=2
		-N2 --exclusive
		-N2 --exclusive=user
		-N2 --exclusive --gres=gpu:2
	END
	diff /dev/null differences
}

@test "figures from --train-config reach the controller" {
	echo '{"num_attention_heads": 12}' >config.json
	run -1 held lax --gpus-per-node=8 --train-tp=8 --train-framework=megatron --train-config=config.json
	expect_output "12"
	records | jq -e '.rules == ["model.heads"]'
}

@test "no component of a heterogeneous job is refused for its own size" {
	run -0 with lax sbatch --hold --wrap=true -N1 "${layout[@]}" : -N1 --gpus-per-node=8
	run -0 with lax srun -N1 "${layout[@]}" : -N1 --gpus-per-node=8 true
}

@test "scontrol update cannot break a pending job, and can resize it" {
	job=$(slurm sbatch --parsable --hold --output=out -N2 "${layout[@]}" --wrap='printenv TRAINRIG_DP')
	run -1 slurm scontrol update "job=$job" NumNodes=3-3
	run -1 slurm scontrol update "job=$job" TresPerNode=gres:gpu:6
	[ "$(slurm squeue -h -j "$job" -o %D)" = 2 ]
	records | jq -es "map([.job, .gpus, .rules[0]]) == [[$job, 24, \"layout.world\"], [$job, 12, \"layout.world\"]]"
	slurm scontrol update "job=$job" NumNodes=4-4
	slurm scontrol release "$job"
	wait_for_job "$job"
	[ "$(cat out)" = 2 ]
}

@test "a move to a stricter partition is judged, and other updates are not" {
	job=$(held lax --gres=gpu:1 --partition=debug)
	set_policy "[scope strict]" "partitions = gpu" "require_layout = yes"
	run -1 slurm scontrol update "job=$job" Partition=gpu
	set_policy "require_layout = yes"
	slurm scontrol update "job=$job" JobName=renamed TimeLimit=5
}

@test "a partition of whole nodes counts at submit and on an update, and a shared one does not" {
	run -1 held lax -N1 --gres=gpu:1 --train-tp=8
	job=$(held lax --partition=whole -N1 --gres=gpu:1 --train-tp=8)
	slurm scontrol update "job=$job" NumNodes=2-2
	run -1 slurm scontrol update "job=$job" Partition=gpu
	[ "$(slurm squeue -h -j "$job" -o '%P %D')" = "whole 2" ]
}

@test "an update of an --exclusive job allows for all of its nodes' GPUs" {
	job=$(held lax --exclusive -N1 --gres=gpu:1 --train-tp=8)
	slurm scontrol update "job=$job" NumNodes=2-2
	job=$(held lax --exclusive=user -N1 --gres=gpu:8 --train-tp=8)
	run -1 slurm scontrol update "job=$job" TresPerNode=gres:gpu:1
	records | jq -es 'map(.verdict == "refuse") == [false, true]'
}

@test "an update whose GPUs rest on tasks that Lua cannot see passes" {
	job=$(held lax -N2 -n8 --gpus-per-task=1 --train-tp=8)
	slurm scontrol update "job=$job" Partition=debug
	run -1 slurm scontrol update "job=$job" NumTasks=12
	records | jq -es 'map([.gpus, .verdict]) == [[null, "ok"], [12, "refuse"]]'
}

@test "modes and --train-ignore hold in the controller" {
	run -0 held lax -N3 "${layout[@]}" --train-ignore=layout.world
	for mode in warn audit off; do
		set_policy "mode = $mode"
		run -0 held lax -N3 "${layout[@]}"
	done
}

@test "the report says what enforce would have refused, at submit and on an update" {
	set_policy "mode = audit"
	slurm_as_user sbatch --hold -N3 "${layout[@]}" --wrap=true
	job=$(slurm sbatch --parsable --hold -N2 "${layout[@]}" --wrap=true)
	slurm scontrol update "job=$job" NumNodes=1-1
	run -0 trainrig report --json "$CLUSTER/decisions.log" <(controller_log)
	jq -e '[.decisions, .refused, .by_rule["layout.world"].would_refuse, .by_stage[].would_refuse]
		== [3, 0, 2, 1, 1]' <<<"$output"
}

@test "a broken policy accepts jobs, and is reported once" {
	set_policy "mode = enforced"
	run -0 held lax -N3 "${layout[@]}"
	run -0 held lax -N3 "${layout[@]}"
	run controller_log
	expect_count 1 "the filter refuses nothing: $POLICY:"
}

@test "a missing module or filter accepts jobs" {
	cp -p "$CLUSTER/job_submit.lua" good.lua
	sed 's|/trainrig.so|/gone.so|' "$TRAINRIG_PREFIX/share/trainrig/filter.lua" >no-module.lua
	later=1
	for filter in no-module.lua gone.lua; do
		sed "s|\"[^\"]*/filter.lua\"|'$PWD/$filter'|" good.lua >"$CLUSTER/job_submit.lua"
		touch -d "$((later++)) minutes" "$CLUSTER/job_submit.lua" # slurmctld reloads a newer file
		run -0 held lax -N3 "${layout[@]}"
	done
	cp good.lua "$CLUSTER/job_submit.lua"
	touch -d "$later minutes" "$CLUSTER/job_submit.lua"
	run -1 held lax -N3 "${layout[@]}"
	run controller_log
	expect_output "gone.so"
	expect_output "gone.lua"
}
