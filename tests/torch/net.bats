#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The net.* rules against real gloo and torchrun: a step is warned exactly when it then fails.
# shellcheck disable=SC2154  # common.bash sets top
load ../common
load ../cluster/net

setup_file() {
	PYTHON=$("$top/contrib/setup/pytorch" newest)
	export PYTHON PYTHONDONTWRITEBYTECODE=1
	NODES=1 net_up
}
teardown_file() { cluster_down; }
teardown() { stop_listening; }

setup() {
	cluster_reset
	set_policy "read_scripts = yes"
	cat >meet.py <<-'END'
		import datetime, torch.distributed
		torch.distributed.init_process_group("gloo", timeout=datetime.timedelta(seconds=2))
		torch.distributed.barrier()
		print("the ranks met")
	END
}

meet() { run slurm env RANK=0 WORLD_SIZE=1 MASTER_ADDR=n1 MASTER_PORT=29511 "$@" srun "$PYTHON" meet.py; }

c10d() {
	run slurm srun "$PYTHON" -m torch.distributed.run --rdzv_backend c10d --rdzv_conf read_timeout=2 \
		--rdzv_endpoint "$1" meet.py
}

expect_meeting() {
	expect_output "the ranks met"
	refute_output "[net."
}

expect_failure() { # RULE PYTORCHS_WORDS
	refute_output "the ranks met"
	expect_output "[$1]"
	expect_output "$2"
}

@test "gloo takes whole names, and needs every one" {
	meet GLOO_SOCKET_IFNAME=fast0,lo
	expect_meeting
	for names in fast lo,ib0; do
		meet GLOO_SOCKET_IFNAME=$names
		expect_failure net.interface "Unable to find address for"
	done
}

@test "a master that does not resolve, and a port that is taken" {
	meet MASTER_ADDR=nowhere.invalid
	expect_failure net.master "nowhere.invalid, 29511"
	listen tcp 29511
	meet
	expect_failure net.port EADDRINUSE
}

@test "torchrun starts the c10d store for the node's own name, and not for its other address" {
	c10d n1:29400
	expect_meeting
	c10d n1-fast:29400
	expect_failure net.master RendezvousConnectionError
}
