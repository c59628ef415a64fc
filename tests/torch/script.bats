#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The script reader's beliefs about launchers and trainers, against their own code.
# shellcheck disable=SC2154  # common.bash sets top
load ../common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# The lines are made from torchrun's own parser, so an option that a release adds is tried too.
agrees_with() {
	"$("$top/contrib/setup/pytorch" "$1")" "$BATS_TEST_DIRNAME/torchrun_lines.py" >lines
	local count=0 fixed line
	while read -r fixed line; do
		echo "srun torchrun $line" >job.sh
		run trainrig check -N2 --gpus-per-node=8 job.sh
		expect_output "6 ranks (2 nodes x 3)" || fail_with "for: $line"
		expect_count "$fixed" "[script.node_rank]" || fail_with "for: $line"
		count=$((count + 1))
	done <lines
	[ $count -gt 30 ]
}

@test "each option of the newest torchrun is read as torchrun reads it" { agrees_with newest; }
@test "each option of the oldest torchrun is read as torchrun reads it" { agrees_with oldest; }

@test "each option of the deepspeed launcher is read as that reads it" {
	local line
	"$("$top/contrib/setup/deepspeed")" "$BATS_TEST_DIRNAME/deepspeed_lines.py" >said
	grep '^deepspeed ' said >lines
	[ "$(wc -l <lines)" -gt 20 ]
	while read -r line; do
		echo "$line" >job.sh
		run trainrig check -N1 --gpus-per-node=8 job.sh
		expect_output "3 ranks do not divide into replicas of 2" || fail_with "for: $line"
		refute_output "[script.option]" || fail_with "for: $line"
	done <lines
}

@test "generated jobs are judged as accelerate, Trainer and TRL judge them" {
	local seen
	run env HF_HUB_OFFLINE=1 "$("$top/contrib/setup/models")" "$BATS_TEST_DIRNAME/huggingface_jobs.py"
	expect_status 0
	for seen in "accelerate: "{options,sound,layout,script.{master,node_rank,nodes,processes}} \
		"Trainer: "{sound,batch.product,script.deepspeed} "GRPO: "{sound,script.generations}; do
		expect_output "$seen ("
	done
}
