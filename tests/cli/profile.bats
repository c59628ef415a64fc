#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
load ../common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

@test "check draws the schedule and lists the recorded steps" {
	run trainrig check --train-profile=wait=5,warmup=2,active=3,repeat=2 --train-profile-ranks=0,8-9
	expect_status 0
	expect_output " -----wwRRS-----wwRRS "
	expect_output "records steps 7-9, 17-19 on ranks 0,8-9, into $(pwd -P)/trainrig-traces"
	[ ! -e trainrig-traces ]
}

@test "check --json shows what a task is given" {
	run env PYTHONPATH=/mine trainrig check --json --train-profile=wait=5 --train-profile-dir=/traces
	expect_status 0
	expect_output '"wait=5,warmup=1,active=3,repeat=1,skip_first=0,'
	expect_output '"/traces"'
	expect_output "\"$TRAINRIG_PREFIX/share/trainrig/python:/mine\""
}

@test "bad values are refused together, each with what is valid" {
	run trainrig check --train-profile=active=0 --train-profile-ranks=first
	expect_status 1
	expect_count 2 "[option.value]"
	expect_output "from 1 to 2147483647"
	expect_output "as in 0,8-9"
}

@test "a rank outside the world is refused" {
	run trainrig check -N2 --gpus-per-node=8 --train-profile=wait=1 --train-profile-ranks=16
	expect_status 1
	expect_output "a world of 16 ends at rank 15 [profile.ranks]"
}

@test "no warm-up and endless profiling only warn" {
	run trainrig check --train-profile=warmup=0,repeat=0 --train-profile-ranks=all
	expect_status 0
	expect_output "[profile.warmup]"
	expect_output "[profile.disk]"
}

@test "a user cannot ignore the site's denial" {
	printf '[site]\nprofile = deny\n' >policy
	run trainrig check --policy=policy --train-profile=wait=1 --train-ignore=policy.profile
	expect_status 1
	expect_output "refused: the site's policy denies profiling"
}
