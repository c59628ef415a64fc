#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Ordinary programs do the same with the hook as without it, on old and new Pythons.
load ../common

compare_on() { # VERSION
	local python status=0
	python=$("$top/contrib/setup/python" "$1") || status=$?
	[ "$status" != 3 ] || skip "needs micromamba, mamba or conda"
	[ "$status" = 0 ]
	run python3 "$top/tests/python/differential.py" "$python" "$TRAINRIG_PREFIX/share/trainrig/python"
	expect_status 0
}

@test "the hook is silent on Python 2.7" { compare_on 2.7; }
@test "the hook is silent on the oldest Python 3" { compare_on oldest; }
@test "the hook is silent on Python 3.7, the last that is too old for it" { compare_on 3.7; }
@test "the hook changes nothing on Python 3.8" { compare_on 3.8; }
@test "the hook changes nothing on the newest Python" { compare_on newest; }
