#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Every job of tests/cases/rehearsals.txt, on real PyTorch.
# shellcheck disable=SC2016,SC2154  # the commands are text, and common.bash sets top
bats_require_minimum_version 1.5.0
load ../common

setup_file() {
	export JOBS=$BATS_FILE_TMPDIR/jobs
	PATH=$(dirname "$("$top/contrib/setup/pytorch")"):$PATH
	"$top/tests/tools/unpack_jobs" "$top/tests/cases/rehearsals.txt" "$JOBS"
	printf '%s\0' "$JOBS"/* | xargs -0 -P "$(nproc)" -I{} env -C {} \
		sh -c 'trainrig rehearse --json --timeout=10m job.sh >"$PWD.json"; echo $? >"$PWD.status"'
}

# The PyTorch of the tests may be one for the CPU, which every job is warned of.
rules() { jq -r '[.findings[] | select(.level != "note") | .rule] - ["script.pytorch"] | unique | join(" ")' "$1.json"; }
outcome() { jq -r .rehearsal.outcome "$1.json"; }

@test "each fault is found by its rule, and the job without it reaches a GPU" {
	local job count=0
	for job in "$JOBS"/*.fixed; do
		cat "${job%.fixed}.json" "$job.json"
		[ "$(outcome "$job") $(cat "$job.status") $(rules "$job")" = "reached 0 " ]
		job=${job%.fixed} count=$((count + 1))
		if [[ $job == */computed-layout ]]; then
			[[ $(rules "$job") == layout.world ]]
			[[ $(jq -r '.findings[].message' "$job.json") == *"job.sh:5: "*"--tensor-model-parallel-size 4"* ]]
		else
			[[ "$(outcome "$job") $(cat "$job.status") $(rules "$job")" == "failed 1 "*rehearse.failed* ]]
		fi
	done
	[ $count = 10 ]
}

@test "no sound job is said to fail" {
	local name count=0
	while read -r name; do
		cat "$JOBS/$name.json"
		[[ "$(outcome "$JOBS/$name") $(cat "$JOBS/$name.status")" =~ ^(reached|unknown)\ 0$ ]]
		count=$((count + 1))
	done < <(sed -n 's/^=== \(.*\): sound$/\1/p' "$top/tests/cases/rehearsals.txt")
	[ $count = "$(($(grep -c '^=== ' "$top/tests/cases/rehearsals.txt") - 10))" ]
}

@test "what a rehearsal can pretend is rehearsed up to the GPU" {
	for name in debug-detail gather-hosts backend-assert modulo libcuda tmp-write slurm-var probe-helper \
		isolated export-none rematch spawn-world; do
		cat "$JOBS/$name.json"
		[ "$(outcome "$JOBS/$name")" = reached ]
	done
	[ "$(jq -c '.rehearsal | [.file, .line, .reason]' "$JOBS/flag-misspelt.fixed.json")" = \
		'["fit.py",10,"its first use of a GPU"]' ]
}

@test "a PyTorch for the CPU is a warning, and the rehearsal goes on" {
	local expected=1
	"$("$top/contrib/setup/pytorch")" -c 'import sys, torch; sys.exit(bool(torch.version.cuda))' || expected=0
	[ "$(jq '[.findings[] | select(.rule == "script.pytorch")] | length' "$JOBS/export-none.json")" = $expected ]
}
