#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# trainrig gpu and the Prolog= program, on simulated GPUs.
# shellcheck disable=SC2154  # fakes.bash sets fakes, and common.bash top

load ../common
load ../fakes/fakes
load gpu

check_case() {
	policy "${@:3}"
	run gpu_on 0,1 --json
	expect_status "$wanted_status"
	expect_json ".verdict == \"$wanted\""
	if [ "$1" = - ]; then expect_json '.findings == []'; else expect_json "[.findings[].rule] == [\"$1\"]"; fi
}

@test "verdict table: healthy" { wanted=healthy wanted_status=0 fakes_each_case healthy check_case; }
@test "verdict table: warnings" { wanted=warn wanted_status=0 fakes_each_case warn check_case; }
@test "verdict table: could not check" { wanted=unchecked wanted_status=2 fakes_each_case unchecked check_case; }
@test "verdict table: faults" { wanted=faulty wanted_status=1 fakes_each_case faulty check_case; }

@test "the table shows each GPU, and the JSON the same facts" {
	fakes_play gpus=3 1.model=a100 2.model=b200
	run gpu --level=nccl
	expect_status 0
	expect_line "n1: driver 580.65.06, CUDA 13.0, nccl check"
	expect_output "0    NVIDIA H100 80GB HBM3  9.0     85.5 GB  passed      passed      GPU-fa4e0000"
	expect_output "1    NVIDIA A100-SXM4-40GB  8.0     42.9 GB  passed      absent      GPU-fa4e0100"
	expect_line "all-reduce: passed"
	expect_line healthy
	run gpu --level=passive --json
	expect_json '.schema == 1 and .cuda == "13.0" and [.gpus[].cc] == ["9.0", "8.0", "10.0"]'
	expect_json '.gpus[1].memory == 42949672960 and .gpus[1].active == "not run"'
}

@test "the passive level never starts the compute driver" {
	run gpu --level=passive
	expect_status 0
	[ -z "$(fakes_called cuInit)" ]
}

@test "a fault names the GPU, and the healthy ones are tested once" {
	fakes_play 3.memory=wrong
	run gpu
	expect_status 1
	expect_line "trainrig: fault: n1: GPU 3 ($(uuid 3) at 0000:1d:00.0) returns wrong data: 1 of 524288 words wrong after a copy to its memory and back [gpu.compute]"
	[ "$(fakes_called cuInit)" = 0,1,2,3,3,4,5,6,7 ]
}

@test "a fault is not proven if the second probe dies" {
	fakes_play 0.cuInit=crash 0.cuInit=once:999
	run gpu_on 0
	expect_status 2
	expect_output "(not confirmed)"
}

@test "a pass is remembered for one boot, GPU and driver, and for gpu_recheck" {
	active() { gpu_on 0 --json "$@" | jq -r '.gpus[0].active'; }
	[ "$(active)" = passed ]
	[ "$(active)" = remembered ]
	[ "$(fakes_called cuInit)" = 0 ]
	[ "$(active --fresh)" = passed ]
	fakes_change driver=595.45.04
	[ "$(active)" = passed ]
	fakes_change driver=595.45.04 serial=2
	[ "$(active)" = passed ]
	[ "$(active)" = remembered ]
	sed -i 's/^[^\t]*/another-boot/' "$fakes"/state/n1/pass-*
	[ "$(active)" = passed ]
	policy "gpu_recheck = 1ms"
	[ "$(active)" = passed ]
}

@test "a sign of wear, or a failure, voids a remembered pass" {
	gpu_on 0
	fakes_change volatile_ecc=1 memory=wrong
	run gpu_on 0
	expect_status 1
	fakes_change memory=wrong
	run gpu_on 0
	expect_status 1
}

@test "a pass that other users could have written is not believed" {
	gpu_on 0
	chmod 777 "$fakes/state/n1"
	run gpu_on 0 --json
	expect_json '.gpus[0].active == "passed"'
}

@test "MIG instances are tested one to a process, with no all-reduce" {
	fakes_play gpus=2 0.mig=3
	run gpu --level=nccl --json
	expect_status 0
	expect_json '[.gpus[] | [.index, .mig]] == [[0, 0], [0, 1], [0, 2], [1, null]]'
	expect_json '.nccl == "skipped" and .gpus[0].memory < 11e9 and all(.gpus[]; .tma == "passed")'
	fakes_play gpus=2 0.mig=3
	run prolog 1 CUDA_VISIBLE_DEVICES=MIG-fa4e0002-0000-4000-8000-000000000001
	[ "$(fakes_called cuInit)" = 0 ]
	grep -q MIG-fa4e0002 "$fakes/state/n1/job-7"
}

@test "a probe that outlives SIGKILL is left behind, starts no more, and in the end is a fault" {
	policy "gpu_timeout = 1s" "gpu_fault = drain"
	fakes_play nvmlInit_v2=stick
	run prolog 0 3>&-
	expect_status 0
	expect_output "did not finish within the limit of 1000 ms, and could not be killed"
	run prolog 0
	expect_status 0
	expect_output "an earlier probe"
	[ "$(fakes_called nvmlInit_v2)" = -1 ]
	sed -i 's/\t[0-9]*/\t0/' "$fakes/state/n1/stuck" # as if since the boot
	run prolog 0
	expect_status 1
	expect_output "has a process stuck in the driver"
	fakes_change
	policy
	touch "$fakes/release"
	for _ in $(seq 100); do
		! gpu_on 0 || return 0
		sleep 0.1
	done
	false
}

@test "a fabric that is still starting is a fault only long after the boot, on any architecture" {
	policy "gpu_timeout = 3s"
	for machine in "model=a100 cuInit=802" "fabric_state=2"; do
		read -ra settings <<<"$machine"
		fakes_play uptime=60 "${settings[@]}"
		run gpu_on 0
		expect_status 0
		expect_output "[gpu.fabric]"
		fakes_play uptime=1000 "${settings[@]}"
		run gpu_on 0
		expect_status 1
		expect_output "has no working fabric"
	done
}

@test "a fault on any GPU voids the passes of all" {
	gpu
	fakes_change 3.memory=wrong
	run gpu_on 3 --fresh
	expect_status 1
	run gpu_on 0 --json
	expect_json '.gpus[0].active == "passed"'
	run gpu_on 0 --json
	expect_json '.gpus[0].active == "remembered"'
}

@test "no pass hides that another job's GPU is lost and CUDA can't start" {
	policy "gpu_fault = drain"
	for lost in 3.nvmlDeviceGetHandleByIndex_v2=999 3.start=failed "3.bus=silent cgroup=0"; do
		read -ra settings <<<"$lost"
		fakes_play
		prolog 0
		fakes_change "${settings[@]}" cuInit=999
		run prolog 0
		expect_status 1
	done
}

@test "a lost GPU is named, by Slurm's UUID or number, with or without a cgroup or the kernel's list" {
	policy "gpu_fault = drain"
	for ids in 2,3 "$(uuid 2),$(uuid 3)"; do
		for sight in gpus=8 cgroup=2,3; do
			fakes_play 3.nvmlDeviceGetHandleByIndex_v2=999 $sight
			run prolog 2,3 CUDA_VISIBLE_DEVICES="$ids"
			expect_status 1
			expect_output "n1: GPU 3 ($(uuid 3) at 0000:1d:00.0) is lost"
			[ "$(fakes_called cuInit)" = 2 ]
		done
	done
	fakes_play 3.nvmlDeviceGetHandleByIndex_v2=999
	rm -r "$fakes/proc/driver"
	run prolog 3 CUDA_VISIBLE_DEVICES="$(uuid 3)"
	expect_output "n1: GPU 3 ($(uuid 3)) is lost"
	fakes_play gpus=7
	run prolog 7 CUDA_VISIBLE_DEVICES="$(uuid 7)"
	expect_output "$(uuid 7), which the driver does not have [gpu.lost]"
}

@test "inside a cgroup, a GPU keeps the node's number" {
	fakes_play cgroup=5,6 6.recovery=1
	run gpu_on 0,1 --json
	expect_json '[.gpus[].index] == [5, 6] and (.findings[0].message | startswith("n1: GPU 6 "))'
	expect_json ".findings[0] | .uuid == \"$(uuid 6)\" and .pci == \"0000:20:00.0\""
}

@test "a job on another vendor's GPUs is not judged by NVIDIA's driver" {
	policy "gpu_fault = drain"
	for machine in nvmlInit_v2=9 gpus=1; do
		fakes_play $machine
		prolog 2,3 env -u CUDA_VISIBLE_DEVICES ZE_AFFINITY_MASK=2,3
		[ ! -s "$fakes/calls" ]
		# Unless gres.conf names the vendor, Slurm sets every vendor's variable.
		mkdir -p "$fakes/sys/class/kfd/kfd"
		prolog 2,3
	done
}

@test "a machine with no GPU or no driver can't be checked, and is not called faulty" {
	for machine in gpus=0 nvmlInit_v2=9; do
		fakes_play $machine
		run gpu
		expect_status 2
		expect_output "[gpu.unchecked]"
	done
	run gpu_on ""
	expect_status 2
	expect_output "hides every GPU"
}

@test "bad arguments and a bad policy are named" {
	run gpu --level=off
	expect_status 2
	expect_output "expected passive, active or nccl"
	run gpu extra
	expect_status 2
	policy "gpu_timeout = soon"
	run gpu
	expect_status 2
	expect_output "policy:2: gpu_timeout"
	run trainrig gpu-probe passive
	expect_status 2
}

@test "gpu_cc refuses an unmet need at submit" {
	printf '%s\n' '[scope old]' 'partitions = a100' 'gpu_cc = 8.0' >policy
	run trainrig check --policy=policy -p a100 --gpus=1 --train-gpu=tma
	expect_status 1
	expect_output "[gpu.capability]"
	trainrig check --policy=policy -p a100 --gpus=1 --train-gpu=cc=8.0
	trainrig check --policy=policy -p h100 --gpus=1 --train-gpu=tma
}

@test "the prolog fails only under mode = enforce with gpu_fault = drain" {
	fakes_play 1.recovery=1
	for milder in "gpu_fault = report" "mode = warn" "mode = audit" "mode = off" "gpu_check = off" \
		"warn = gpu.*" "ignore = gpu.recovery" "misspelt = 1"; do
		policy "$milder" "gpu_fault = drain"
		prolog 0,1
	done
	policy "gpu_fault = drain"
	prolog 0,2
	run prolog 0,1
	expect_status 1
	expect_output "n1: GPU 1 ($(uuid 1) at 0000:1b:00.0) needs recovery: the driver asks for a reset [gpu.recovery]"
	chmod 666 policy
	prolog 0,1
}

@test "no rule that the site raises makes a drain of what a user can cause" {
	policy "gpu_fault = drain" "refuse = gpu.*" "gpu_timeout = 2s"
	for machine in processes=1 cuMemAlloc_v2=2 cuInit=hang round_trip=wrong memory=once:wrong; do
		fakes_play $machine
		prolog 0
	done
}

@test "a scope that may match the job can forbid the drain" {
	fakes_play recovery=1
	policy "gpu_fault = drain"
	printf '%s\n' '[scope large]' 'min_gpus = 16' 'gpu_fault = report' >>policy
	prolog 0 SLURM_JOB_NUM_NODES=4
	run prolog 0
	expect_status 1
}

@test "a GPU that Slurm counts and the driver doesn't is a fault, unless a cgroup hides it" {
	policy "gpu_fault = drain"
	fakes_play gpus=7
	run prolog 7
	expect_status 1
	expect_output "Slurm gave the job GPU 7, but the driver has only 7 GPUs [gpu.lost]"
	fakes_play cgroup=0,1,2,4,5,6,7
	run prolog 3
	expect_output "Slurm gave the job GPU 3, but the driver has only 7 GPUs [gpu.lost]"
	fakes_play cgroup=6,7
	prolog 6,7
	[ "$(fakes_called cuInit)" = 6,7 ]
}

@test "where the numbering is in doubt, the prolog touches no GPU" {
	policy "gpu_fault = drain"
	fakes_play 0.minor=1 1.minor=0 memory=wrong
	run prolog 0
	expect_status 0
	expect_output "can't tell which"
	[ -z "$(fakes_called cuInit)$(fakes_called nvmlDeviceGetMemoryInfo)" ]
}

@test "shared GPUs get the passive check only, and their other users are no finding" {
	for sharing in SLURM_SHARDS_ON_NODE=2 CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=50; do
		fakes_play 0.processes=3
		run prolog 0,1 $sharing
		[ -z "$output" ]
		[ "$(fakes_called nvmlDeviceGetMemoryInfo)" = 0,1 ]
		[ -z "$(fakes_called cuInit)" ]
	done
}

@test "the program removes the record as Epilog=, and a state directory that fails is only logged" {
	prolog 0
	[ -e "$fakes/state/n1/job-7" ]
	prolog 0 SLURM_SCRIPT_CONTEXT=epilog_slurmd
	[ ! -e "$fakes/state/n1/job-7" ]
	policy "state_dir = $PWD/slurm.conf/state" "gpu_fault = drain"
	run prolog 0
	expect_status 0
	expect_output "cannot leave its record"
}

@test "every fault and drain is logged, and the report shows the repeat offender first" {
	prolog 0
	[ ! -e log ]
	fakes_change 1.volatile_ecc=1 2.recovery=1 3.recovery=1 3.volatile_ecc=2
	prolog 1,2,3
	policy "gpu_fault = drain"
	run prolog 3 SLURMD_NODENAME=n1
	run prolog 1 SLURMD_NODENAME=n2
	run jq -s . log
	expect_json 'map([.stage, .node, .drained, .job]) == [["prolog", "n1", false, 7], ["prolog", "n1", true, 7], ["prolog", "n2", false, 7]]'
	expect_json '.[1].findings[0] | .rule == "gpu.recovery" and .fault and .pci == "0000:1d:00.0" and (.message | contains("reset"))'
	run trainrig report --json log
	expect_json '.by_node | map_values([.decisions, .faults, .drained]) == { n1: [2, 2, 1], n2: [1, 0, 0] }'
	expect_json '[.by_gpu[] | [.decisions, .faults, .drained]] == [[2, 2, 1], [1, 1, 0], [1, 0, 0], [1, 0, 0]]'
	run trainrig report log
	expect_line "2 with a proven fault; 1 drained a node"
	[[ $(grep -A1 ' gpu$' <<<"$output" | tail -n 1) = *"2             1  n1 $(uuid 3)" ]]
}

@test "with a drain limit, a node that can't count the others stays in service" {
	fakes_play recovery=1
	policy "gpu_fault = drain" "gpu_drain_limit = 5%"
	run prolog 0
	expect_status 0
	expect_output "gpu_drain_limit is reached, or could not be checked"
	policy "gpu_fault = drain" "gpu_drain_limit = none"
	run prolog 0
	expect_status 1
	for bad in 0 101% % five; do
		policy "gpu_drain_limit = $bad"
		run gpu
		expect_output "expected a number of nodes"
	done
}

@test "Prometheus gets a gauge for each GPU and rule, and no series twice" {
	fakes_play gpus=3 1.recovery=1 2.volatile_ecc=1
	run gpu --format=prometheus
	expect_status 1
	expect_line 'trainrig_node_verdict{node="n1",verdict="faulty"} 1'
	expect_line 'trainrig_node_finding{node="n1",rule="gpu.recovery"} 2'
	expect_line 'trainrig_node_finding{node="n1",rule="gpu.lost"} 0'
	expect_line "trainrig_gpu_status{node=\"n1\",gpu=\"1\",uuid=\"$(uuid 1)\",pci=\"0000:1b:00.0\"} 2"
	[ "$(awk '/^trainrig_gpu_status/ { print $2 }' <<<"$output" | xargs)" = "0 2 1" ]
	[ -z "$(grep -v '^#' <<<"$output" | cut -d'}' -f1 | sort | uniq -d)" ]
	[ "$(grep -cvE '^(# (HELP|TYPE) .+|trainrig_[a-z_]+\{([a-z]+="[^"]*",?)+\} [0-9])$' <<<"$output")" = 0 ]
}

@test "a PCIe link is narrow only against its slot and a sibling, and odd widths are unknown" {
	fakes_play 1.lanes=8
	run gpu_on 1
	expect_status 0
	expect_output "has a narrow PCIe link: x8, where another GPU has x16 [gpu.pcie]"
	for machine in "1.lanes=8 1.slot=8" lanes=8 "1.lanes=8 1.model=a100" 1.lanes=0 "lanes=255 1.lanes=8" \
		1.lanes=Unknown "1.lanes=8 1.slot=odd" 2.lanes=4; do
		read -ra settings <<<"$machine"
		fakes_play "${settings[@]}"
		run gpu_on 1 --level=passive
		expect_line healthy
	done
}

@test "an RDMA port that was better in this boot warns, and only a job of several nodes" {
	policy "gpu_fault = drain" "refuse = gpu.*"
	up="4: ACTIVE" down="1: DOWN" cards=$fakes/sys/class/infiniband
	for card in ib0 ib1 odd vf efa; do fakes_port $card "$up" 400; done
	fakes_port storage "$up" 100
	fakes_port uncabled "$down" 400
	mkdir -p "$cards"/{vf/device/physfn,efa/device/driver/module/drivers/pci:efa}
	run prolog 0 SLURM_JOB_NUM_NODES=2
	[ -z "$output" ]
	fakes_port storage "$down" 10
	fakes_port vf "$down" 10
	fakes_port odd "" ""
	run prolog 0 SLURM_JOB_NUM_NODES=2
	[ -z "$output" ]
	fakes_port ib0 "$down" 10
	fakes_port ib1 "$up" 200
	echo down >"$cards/efa/device/net/ib0/operstate"
	run prolog 0
	[ -z "$output" ]
	run prolog 0 SLURM_JOB_NUM_NODES=2
	expect_status 0
	expect_output "efa/1 is down, ib0/1 is down, ib1/1 fell from 400 to 200 Gb/s"
	sed -i 's/^[^\t]*/another-boot/' "$fakes/state/n1/ports"
	run prolog 0 SLURM_JOB_NUM_NODES=2
	[ -z "$output" ]
}

@test "by default no kernel is run" {
	grep -v ^gpu_check policy >default
	mv default policy
	prolog 0,1
	[ "$(fakes_called nvmlDeviceGetMemoryInfo)" = 0,1 ]
	[ -z "$(fakes_called cuLaunchKernel)" ]
}
