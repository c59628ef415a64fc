# SPDX-License-Identifier: Apache-2.0
# The examples of the README and the user's pages, on real Slurm and real PyTorch.
# shellcheck disable=SC2016,SC2154  # the backquotes are Markdown, and common.bash sets top
bats_require_minimum_version 1.5.0
load ../common

setup_file() {
	PYTHON=$("$top/contrib/setup/pytorch" newest)
	export PYTHON GLOO_SOCKET_IFNAME=lo SLURM_TIMEOUT=600
	cluster_up
}
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	# The pages assume a CUDA build.
	set_policy "ignore = script.pytorch"
	cp "$top"/docs/examples/* .
	PATH=${PYTHON%/*}:$PATH
}

follow() { slurm "$top/tests/docs/examples" "$1"; }

@test "README.md" { follow "$top/README.md"; }
@test "checking.md" { follow "$top/docs/checking.md"; }
@test "running.md" { follow "$top/docs/running.md"; }
@test "layout.md" { follow "$top/docs/layout.md"; }
@test "allocator.md" { follow "$top/docs/allocator.md"; }
@test "tma.md" { follow "$top/docs/tma.md"; }

@test "an example that has gone stale is noticed" {
	sed 's/dp 1, 256/dp 1, 255/' "$top/docs/layout.md" >stale.md
	run -1 follow stale.md
	expect_output "1 wrong"
}

@test "the policy in policy.md is valid, and each link leads to a page and a heading" {
	local page link file
	sed -n '/^```ini/,/^```$/ { /^```/!p; }' "$top/docs/policy.md" >policy
	run -1 trainrig check --policy=policy --exclusive -N3 --train-tp=16
	for page in "$top"/*.md "$top"/docs/*.md; do
		while read -r link; do
			file=${page%/*}/${link%#*}
			[[ $link != '#'* ]] || file=$page
			[ -e "$file" ] || fail_with "$page: $link"
			[[ $link != *'#'* ]] || sed -n 's/^#* //p' "$file" | tr 'A-Z ' 'a-z-' | tr -d '?,' |
				grep -qxF "${link#*#}" || fail_with "$page: $link"
		done < <(grep -oP '\]\(\K(?!https:)[^)]+' "$page")
	done
}
