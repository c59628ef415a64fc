# SPDX-License-Identifier: Apache-2.0
load ../common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	printf '%s\n' "[site]" "alloc_default = expandable_segments:True, max_split_size_mb:512" \
		"[scope careful]" "partitions = careful" "alloc_default = none" \
		"alloc_locked = backend:native" >site.conf
}

exported() { jq -r ".env.$1" <<<"$output"; }

@test "every row of alloc.tsv holds" {
	local line setting expect rows=0
	while IFS= read -r line; do
		setting=${line%%$'\t'*} expect=$(cut -f2 <<<"$line")
		setting=${setting//\\t/$'\t'}
		run trainrig check --train-alloc="${setting//\\n/$'\n'}"
		case $expect/$status in
		accept/0 | refuse/1 | flag/1 | either/[01]) ;;
		flag/0) expect_output "warning:" ;;
		*) fail_with "$setting: expected $expect" ;;
		esac
		rows=$((rows + 1))
	done < <(tail -n +2 "${top:?}/tests/cases/alloc.tsv")
	[ "$rows" -gt 100 ]
}

@test "a refusal gives the corrected string" {
	run trainrig check --train-alloc='expandable_segments=true;max_split_size_mb:32GB'
	expect_status 1
	expect_count 4 "try 'expandable_segments:True,max_split_size_mb:32768'"
	expect_output "[alloc.misread]"
}

@test "check shows the final string and where each key came from" {
	run env PYTORCH_ALLOC_CONF=max_split_size_mb:128 \
		trainrig check --policy=site.conf --train-alloc=pinned_num_register_threads:8
	expect_status 0
	expect_line "allocator: expandable_segments:True,max_split_size_mb:128,pinned_num_register_threads:8"
	expect_line "  expandable_segments:True       from the site's alloc_default"
	expect_line "  max_split_size_mb:128          from PYTORCH_ALLOC_CONF"
	expect_line "  pinned_num_register_threads:8  from --train-alloc"
}

@test "the JSON has both names, and a scope replaces the site's settings" {
	run trainrig check --json --policy=site.conf -p careful --train-alloc=backend:cudaMallocAsync
	expect_status 0
	expect_output '"alloc.locked"'
	[ "$(exported PYTORCH_CUDA_ALLOC_CONF)" = backend:native ]
	[ "$(exported PYTORCH_ALLOC_CONF)" = backend:native ]
	[ "$(exported PYTORCH_HIP_ALLOC_CONF)" = null ]
}

@test "inherited variables warn, hidden ones too, but only a job that uses trainrig" {
	local variables=(PYTORCH_CUDA_ALLOC_CONF=expandable_segments=True PYTORCH_ALLOC_CONF=max_split_size_mb:1)
	run env "${variables[@]}" trainrig check --train-tp=1
	expect_status 0
	expect_output "warning: PYTORCH_CUDA_ALLOC_CONF: PyTorch needs ':'"
	expect_output "[alloc.hidden]"
	expect_output "warning: PYTORCH_ALLOC_CONF: max_split_size_mb must be at least 20"
	run env "${variables[@]}" trainrig check
	expect_status 0
	refute_output alloc
}

@test "a recent key is named with its version" {
	run trainrig check --train-alloc=large_segment_size_mb:64
	expect_status 0
	expect_output "needs PyTorch 2.11 or later [alloc.version]"
}

@test "a setting over 4 KiB is refused" {
	run trainrig check --train-alloc="$(printf 'backend:native,%.0s' {1..274})"
	expect_status 1
	expect_output 4096
}

@test "a faulty site setting is named with its line and its correction" {
	printf '%s\n' "[site]" "alloc_locked = expandable_segments:true" >site.conf
	run trainrig check --policy=site.conf
	expect_status 2
	expect_output "site.conf:2"
	expect_output "try 'expandable_segments:True'"
}
