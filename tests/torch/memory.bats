#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Parameter counts against transformers' models, and floors against PyTorch's live tensors.
# shellcheck disable=SC2154  # common.bash sets top
load ../common

setup_file() {
	python=$("$top/contrib/setup/models")
	export python HF_HUB_OFFLINE=1 TRANSFORMERS_VERBOSITY=error
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "each model type in the manual is counted as transformers builds it" {
	read -ra types < <(grep '^deepseek_v2, ' "$top/docs/trainrig.7.in" | tr -d ,)
	[ ${#types[@]} -gt 15 ]
	"$python" "$BATS_TEST_DIRNAME/every_count.py" . "${types[@]}"
}

@test "no floor is above the live tensors, or more than 15% below them" {
	"$python" "$BATS_TEST_DIRNAME/live_tensors.py" pytorch >measured
	[ "$(wc -l <measured)" -gt 20 ]
	while IFS=$'\t' read -r words live; do
		read -ra job <<<"$words"
		floor=$(trainrig check --json "${job[@]}" | jq .memory.floor)
		echo "$words: $floor of $live"
		[ "$floor" -le "$live" ]
		[ $((floor * 100)) -ge $((live * 85)) ]
	done < <(tail -n +2 measured)
}
