#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Modes, scopes and the decision log, from the client to the node.
# shellcheck disable=SC2016  # the jobs expand their own variables
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }
teardown() { expect_no_drain; }

setup() {
	cluster_reset
	bad=(--gres=gpu:3 --train-tp=2 --wrap 'echo "ran tp=$TRAINRIG_TP dp=$TRAINRIG_DP."')
}

logged() { jq -c "$1" "$CLUSTER/decisions.log" | xargs; }

@test "each mode does what it says, from the next job on" {
	set_policy "mode = warn"
	run batch "${bad[@]}"
	expect_count 2 "warning: 3 GPUs" # on the terminal, and in the log
	expect_output "try --gres=gpu:2"
	expect_line "ran tp=2 dp=."
	set_policy "mode = audit"
	run batch "${bad[@]}"
	[ "$output" = "ran tp=2 dp=." ]
	run slurm srun --train-tp=0 true
	expect_status 1
	set_policy "mode = off"
	run batch "${bad[@]}" --train-pp=0
	[ "$output" = "ran tp= dp=." ]
	[ "$(logged '[.mode, .verdict, .would_refuse[0]]')" = \
		"[warn,warn,layout.world] [audit,ok,layout.world] [audit,refuse,option.value]" ]
}

@test "--train-ignore is logged, and holds on the node too" {
	BATCH_WITH=slurm_as_user run batch -p debug "${bad[@]}" --train-ignore=layout.world
	expect_status 0
	expect_count 2 "let through by --train-ignore"
	[ "$(logged '[.schema, .uid != 0, .partition, .gpus, .overrides, (.policy | length)]')" = "[1,true,debug,3,[layout.world],16]" ]
	set_policy "allow_ignore = no"
	run batch "${bad[@]}" --train-ignore=layout.world
	expect_status 1
}

@test "a scope that is open at submit is decided on the node, by the prolog's record" {
	set_policy "[scope lenient]" "partitions = debug" "mode = warn"
	run batch -p gpu "${bad[@]}"
	expect_status 1
	run batch -p debug "${bad[@]}"
	expect_status 0
	run batch "${bad[@]}"
	expect_status 78
	expect_output "depends on the job's partition"
	expect_output "refused: 3 GPUs"
	run batch --gres=gpu:3 --wrap 'SLURM_JOB_PARTITION=debug srun --train-tp=2 echo ran'
	expect_status 78
}

@test "what audit kept quiet at submit is told on the node if its scope warns" {
	set_policy "mode = audit" "[scope told]" "partitions = gpu" "mode = warn"
	run batch "${bad[@]}"
	expect_status 0
	expect_count 1 "warning: 3 GPUs"
}

@test "scopes select by user and by size, on several nodes too" {
	set_policy "[scope one]" "users = $(slurm_as_user id -un)" "require_layout = yes" \
		"[scope large]" "min_gpus = 16" "alloc_locked = max_split_size_mb:64"
	run slurm_as_user srun --gres=gpu:1 true
	expect_output "[policy.require_layout]"
	BATCH_WITH=slurm_as_user run batch --gres=gpu:1 --train-tp=1 --wrap 'srun true'
	expect_status 0
	run slurm srun -N2 --gres=gpu:8 printenv PYTORCH_ALLOC_CONF
	expect_count 2 "max_split_size_mb:64"
	run slurm srun -N2 --gres=gpu:4 --train-tp=1 env
	refute_output "max_split_size_mb"

	# The first node has 8 of these 12 GPUs, which must not pass for 16.
	set_policy "[scope large]" "min_gpus = 16" "require_layout = yes"
	run batch -N2 --gpus=12 --wrap 'echo ran'
	expect_status 0
}

@test "a policy that is broken, writable or gone stops no job" {
	for damage in 'echo "mode: x" >>"$POLICY"' 'chmod 666 "$POLICY"' 'rm "$POLICY"' 'rm "$POLICY"; mkfifo "$POLICY"'; do
		set_policy ""
		bash -c "$damage"
		run batch "${bad[@]}"
		expect_status 0
		expect_count 2 "cannot be used, so trainrig only warns: $POLICY"
		expect_count 2 "[policy.unreadable]"
		run slurm srun echo plain
		[ "$output" = plain ]
	done
}

@test "a log that is missing or stalled fails nothing, and a link is not followed" {
	mkfifo stalled
	ln -s target link
	for log in "$PWD/stalled" "$PWD/no/such/file" /dev/full "$PWD/link" "syslog:$PWD/nobody"; do
		set_policy "log = $log"
		run slurm srun --train-tp=1 echo ran
		[ "$output" = ran ]
	done
	[ ! -e target ]
}
