#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# Whether a step's ranks can meet, on real Slurm. tests/torch/net.bats holds it against PyTorch.
# shellcheck disable=SC2016  # the jobs' shells expand

load ../common
load net

setup_file() { NODES=2 net_up; }
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	set_policy "read_scripts = yes"
	for program in python torchrun apptainer; do
		printf '%s\n' '#!/usr/bin/env true' >$program
		chmod 755 $program
	done
}

teardown() {
	stop_listening
	expect_no_drain
}

# step [VARIABLE=VALUE]... -- SRUN_ARGUMENT...: on both nodes, with two tasks on each.
step() {
	local variables=()
	while [ "$1" != -- ]; do
		variables+=("$1")
		shift
	done
	run slurm_as_user env "${variables[@]}" srun -w n1,n2 --ntasks-per-node=2 --gpus-per-node=1 "${@:2}"
	expect_status 0
}

@test "each node says once that an interface is not there, and names those that are" {
	step NCCL_SOCKET_IFNAME=ib -- ./python
	expect_count 2 "[net.interface]"
	expect_line "trainrig: warning: n2: NCCL_SOCKET_IFNAME='ib' matches no interface that is up; those with an address are lo, fast0$(slurm ip -o address show bare0 | sed -n '1s/.*/, bare0/p') [net.interface]"
	step GLOO_SOCKET_IFNAME=fast -- ./python
	expect_output "n1: GLOO_SOCKET_IFNAME has 'fast', which is the whole name of no interface"
	step GLOO_SOCKET_IFNAME=fast -- --train-ignore=net.interface ./python
	[ -z "$output" ]
	step NCCL_SOCKET_IFNAME=fast GLOO_SOCKET_IFNAME=fast0,lo -- ./python
	[ -z "$output" ]
}

@test "nothing is said where a script or a container may change the value, or scripts are not read" {
	printf '%s\n' '#!/bin/sh' 'export GLOO_SOCKET_IFNAME=lo MASTER_ADDR=n1' ./python >wrapper
	printf '%s\n' '#!/bin/sh' 'echo "$MASTER_ADDR" >/dev/null' ./python >reader
	chmod 755 wrapper reader
	bad=(GLOO_SOCKET_IFNAME=ib0 MASTER_ADDR=nowhere.invalid)
	step "${bad[@]}" -- ./reader
	expect_count 4 "[net."
	step "${bad[@]}" -- ./wrapper
	[ -z "$output" ]
	step "${bad[@]}" -- ./apptainer exec image.sif ./python
	refute_output "[net."
	set_policy ""
	step "${bad[@]}" -- ./python
	[ -z "$output" ]
	step "${bad[@]}" -- --train-check ./python
	expect_count 4 "[net."
}

@test "a master that does not resolve warns, even where the site would refuse" {
	set_policy "read_scripts = yes" "refuse = net.master"
	step MASTER_ADDR=nowhere.invalid -- ./python
	expect_output "warning: n2: the master 'nowhere.invalid', from MASTER_ADDR, does not resolve"
	expect_count 2 "[net.master]"
	step MASTER_ADDR=nowhere.invalid -- ./torchrun --master_addr n1 train.py
	refute_output "[net."
	step -- --train-rendezvous --gpus-per-node=2 ./python
	refute_output "[net."
}

@test "a resolver that does not answer proves nothing, and hides no other finding" {
	listen udp 53
	step MASTER_ADDR=nowhere.invalid GLOO_SOCKET_IFNAME=ib0 -- ./python
	expect_count 2 "[net.interface]"
	refute_output "[net.master]"
}

@test "a c10d endpoint that no node takes for itself" {
	c10d() { step -- ./torchrun --nnodes 2 --rdzv_backend c10d --rdzv_endpoint "$@" train.py; }
	c10d n1-fast:29400
	expect_output "n1: no node will start the c10d store: 'n1-fast' is this node, but torchrun knows it only as 'localhost'"
	c10d login:29400
	expect_count 1 "[net.master]"
	expect_output "'login' is the name of none of the job's nodes"
	c10d n1:29400
	refute_output "[net."
	c10d n1-fast:29400 --rdzv_conf is_host=1
	refute_output "[net."
}

@test "a port that is taken is told by the first node, to a step or to a script with no srun" {
	printf '%s\n' '#!/bin/sh' './torchrun --master_port 29511 train.py' >job.sh
	BATCH_WITH=slurm_as_user run batch job.sh
	refute_output "[net."
	listen tcp 29511
	BATCH_WITH=slurm_as_user run batch job.sh
	expect_output "the master's port 29511, from --master-port, is taken"
	step MASTER_ADDR=n1 MASTER_PORT=29511 -- ./python
	expect_count 1 "n1: the master's port 29511, from MASTER_PORT, is taken"
	expect_count 1 "[net.port]"
	step MASTER_ADDR=n1 MASTER_PORT=29512 -- ./python
	[ -z "$output" ]
	step MASTER_ADDR=login MASTER_PORT=29511 -- ./python
	[ -z "$output" ]
}

@test "the check leaves a task's variables, descriptors and children as they were" {
	look='env | grep -v -e ^SLURM -e ^SRUN | sort; ls /proc/$$/fd; ps -o comm= --ppid $$; : python'
	seen() { slurm_as_user env MASTER_ADDR=n1 MASTER_PORT=29511 srun -w n1 bash -c "$look"; }
	with=$(seen)
	set_policy "mode = off"
	[ "$with" = "$(seen)" ]
}
