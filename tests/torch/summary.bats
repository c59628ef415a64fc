# SPDX-License-Identifier: Apache-2.0
# Why a step is slow: real Slurm and PyTorch, on loops with one planted cause each.
# shellcheck disable=SC2016,SC2154  # the jobs expand these; common.bash sets top
load ../common

setup_file() {
	NEWEST=$("$top/contrib/setup/pytorch" newest)
	OLDEST=$("$top/contrib/setup/pytorch" oldest)
	export NEWEST OLDEST SCRIPTS=$top/tests/torch/profile
	export PYTHONDONTWRITEBYTECODE=1 GLOO_SOCKET_IFNAME=lo
	cluster_up
}
teardown_file() { cluster_down; }
setup() { cluster_reset; }

# plant PYTHON CAUSE BOTTLENECK [SRUN_OPTION]...: the log, the file and the command must agree.
plant() {
	local python=$1 cause=$2 bottleneck=$3 line
	shift 3
	rm -rf trainrig-traces
	run slurm srun --train-profile=wait=1 "$@" "$python" "$SCRIPTS/planted.py" "$cause"
	expect_status 0
	jq -e --arg bottleneck "$bottleneck" '.schema == 1 and .bottleneck == $bottleneck and
		(.shares | add - 1 | fabs) < 0.001 and (.top | length) == 5' \
		trainrig-traces/*/step2/summaries/rank0_*.summary.json || fail_with "expected $bottleneck"
	trainrig trace trainrig-traces >again
	[ "$(wc -l <again)" -ge 3 ]
	while IFS= read -r line; do
		expect_line "trainrig: $line"
	done <again
}

@test "data, copies, the host and compute are each named" {
	plant "$NEWEST" data data
	expect_output "the bottleneck is waiting for data: give the DataLoader more workers"
	plant "$OLDEST" copies copies
	expect_output "top operations on the CPU: aten::copy_ "
	plant "$NEWEST" host host
	expect_output "stack=yes shows the lines"
	plant "$NEWEST" host host --train-profile=wait=1,stack=yes
	[[ $output =~ most\ time\ in\ Python:\ [^,]*planted.py:[0-9]+ ]] || fail_with "expected the line"
	refute_output stack=yes
	plant "$OLDEST" compute compute
	[[ $output =~ CPU:\ aten::(add)?mm\  ]]
}

@test "communication is named" {
	plant "$OLDEST" communication communication -N2 --train-world=2 --train-rendezvous
	expect_output "top operations on the CPU: gloo:all_reduce "
}

@test "the rank that the others wait for is named, with its cause and its delay" {
	plant "$NEWEST" slow_rank communication -N3 --train-world=3 --train-rendezvous --train-profile-ranks=all
	expect_count 1 "rank 2 is the slowest of 3: it works "
	expect_output "mostly in data"
	expect_output "rank 2, steps 2-4"
	expect_output "the bottleneck is waiting for data"
	refute_output --train-profile-ranks
	trainrig trace --json trainrig-traces | jq -e '.slowest.by_ms > 150'
}

@test "on generated GPU traces, the totals are those of Holistic Trace Analysis" {
	run "$("$top/contrib/setup/trainers")" "$SCRIPTS/against_hta.py"
	expect_line "8 of 8 agree"
}
