# SPDX-License-Identifier: Apache-2.0
# The installed man pages and completion, held against the command's own tables.
bats_require_minimum_version 1.5.0
load ../common

man=$TRAINRIG_PREFIX/share/man

commands() { trainrig --help | awk '/^  [a-z]/ { print $1 }'; }
options() { sed 's/\\-/-/g' | grep -oE -- '--[a-z][a-z-]*[a-z]\b-?' | grep -v -- '-$' | sort -u; }
section() { sed -n "/^\.S[HS] $2\$/,/^\.S[HS] /p" "$1"; }

completions() {
	# shellcheck source=contrib/completion/trainrig
	. "$TRAINRIG_PREFIX/share/bash-completion/completions/trainrig"
	COMP_WORDS=(trainrig "$@") COMP_CWORD=$#
	_trainrig trainrig
	echo "${COMPREPLY[*]}"
}

@test "the pages are well formed, and name paths that exist" {
	mandoc -T lint -W warning "$man"/man?/*
	run -1 grep -E '@[A-Za-z_]+@|\$\{' "$man"/man?/* "$TRAINRIG_PREFIX"/share/trainrig/*.{conf,lua}
	run -0 grep -ohP "$TRAINRIG_PREFIX/(?!etc/)\S+" "$man"/man?/*
	ls "${lines[@]}"
}

@test "trainrig(1) has each command, with just its options" {
	page=$man/man1/trainrig.1
	diff <(commands | sort) <(sed -n 's/^\.SS trainrig //p' "$page" | sort)
	for command in $(commands); do
		echo "trainrig $command"
		# Job options have their own page, and plan refers to check for the resources.
		help=$(trainrig "$command" --help)
		[[ $command != plan && $command != rehearse ]] || help=${help%%Resources,*}
		options <<<"$help" | grep -v -e --train- | diff - <(section "$page" "trainrig $command" | options)
	done
}

@test "spank_trainrig(8) has just the job options, and each variable" {
	page=$man/man8/spank_trainrig.8
	trainrig check --help | options | grep -e --train- | diff - <(section "$page" OPTIONS | options)
	trainrig check --json --gres=gpu:8 --train-tp=2 --train-pp=2 --train-ep=2 --train-etp=1 \
		--train-global-batch=8 --train-micro-batch=1 | jq -r '.env | keys[]' | sort |
		diff - <(section "$page" ENVIRONMENT | grep -oE 'TRAINRIG_[A-Z_]+' | sort)
}

@test "trainrig.conf(5) and the sample have just the keys, with their defaults" {
	keys=$("$TRAINRIG_BUILD/tests/tools/print_keys")
	section "$man/man5/trainrig.conf.5" KEYS | sed -n '/^\.TP/ { n; s/^\.B //p; }' | sort | diff - <(sort <<<"$keys")
	sed -n '/^\[site/,/^#\[scope/ s/^#\([a-z]\)/\1/p' "$TRAINRIG_PREFIX/share/trainrig/trainrig.conf" |
		sort | diff - <(sort <<<"$keys")
}

@test "the example in trainrig.conf(5) does what it says" {
	section "$man/man5/trainrig.conf.5" EXAMPLES | sed -n '/^\.nf/,/^\.fi/ { /^\./!p; }' >"$BATS_TEST_TMPDIR/policy"
	run -0 trainrig check --policy="$BATS_TEST_TMPDIR/policy" -N3 --gres=gpu:8 --train-tp=16
	run -1 trainrig check --policy="$BATS_TEST_TMPDIR/policy" -N9 --gres=gpu:8 --train-tp=16
}

@test "bash completes commands, options and rules, and leaves files to itself" {
	[ "$(completions doc)" = doctor ]
	[ "$(completions check --train-g)" = "--train-global-batch= --train-gpu= --train-grad-accum=" ]
	[ "$(completions report --j)" = --json ]
	[ "$(completions explain layout.wo)" = layout.world ]
	[ -z "$(completions check job)" ]
}

@test "--help puts the six everyday options first" {
	[ "$(trainrig check --help | grep -oP '^ +--train-\K[a-z]+' | head -n 6 | xargs)" = \
		"check rehearse diagnose profile alloc ignore" ]
}
