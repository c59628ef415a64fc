#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The check against what NVIDIA's libraries really do: how they open GPUs, which they leave out, and
# how their releases differ.
# shellcheck disable=SC2154  # fakes.bash sets fakes

load ../common
load ../fakes/fakes
load gpu

epilog() { prolog "$1" SLURM_SCRIPT_CONTEXT=epilog_slurmd "${@:2}"; }

@test "machines like real healthy ones are quiet at every level" {
	while read -ru 5 -a settings; do
		echo "${settings[*]}"
		fakes_play "${settings[@]}"
		run gpu --level=nccl --json
		expect_json '.verdict == "healthy" and all(.gpus[]; .active == "passed")'
	done 5<<-'END'
		model=a100 gpus=1 driver=570.148.08 cuda=12080
		model=a100 gpus=1 driver=535.54.03 cuda=12020 open_ms=1 minor=1 0.minor=1 mig=4
		model=h100 driver=535.183.01 cuda=12020
		model=h100 driver=580.105.08
		model=h100 gpus=1 driver=590.48.01 nvlinks=0
		model=h100 gpus=2 driver=590.48.01 0.mig=4
		model=h200 gpus=1 driver=590.48.01 mig=5
		model=b200 driver=580.105.08 open_ms=1
		model=gb200 gpus=4 driver=580.173.02
		model=gb300 gpus=4 driver=580.173.02 0.domain=8 1.domain=9 2.domain=24 3.domain=25
		model=l40s gpus=1 driver=595.91.07 lanes=8
		model=t4 gpus=1 driver=515.105.01 cuda=11070 open_ms=1 lanes=8
		model=rtx2080 gpus=1 driver=610.57.04 open_ms=1 nvlinks=0
		model=rtx4090 driver=535.154.05 cuda=12020 0.minor=3 1.minor=2 2.minor=1 3.minor=0 4.minor=7 5.minor=6 6.minor=5 7.minor=4
	END
}

@test "without persistence mode, a check starts each GPU once, with its retries and all its levels" {
	fakes_play open_ms=10 1.cuInit=once:crash 2.processes=once:1
	run gpu --level=nccl
	expect_line healthy
	[ "$(fakes_called start)" = 0,1,2,3,4,5,6,7 ]
	for file in "$fakes"/open.*; do flock -n "$file" true; done # and it leaves none open
}

@test "the default deadline allows for starting the GPUs, and one that the site sets does not" {
	policy "gpu_fault = drain"
	fakes_play gpus=4 open_ms=4000
	run prolog 0
	[ -z "$output" ]
	[ "$(fakes_called cuLaunchKernel)" = 0,0 ]
	policy "gpu_fault = drain" "gpu_timeout = 1s"
	run prolog 0
	expect_status 0
	expect_output "did not finish within the limit of 1000 ms"
}

@test "the look after a job allows for starting them too" {
	fakes_play gpus=3 open_ms=1
	prolog 0
	fakes_change gpus=3 open_ms=1800 0.remap_failed=1
	run epilog 0
	expect_output "could not replace a bad memory row, which began during the job"
}

@test "a fabric that registers anew at each start is waited for, and proves no fault by being slow" {
	policy "gpu_fault = drain"
	fakes_play gpus=2 open_ms=1 fabric_ms=1500
	run prolog 0,1
	[ -z "$output" ]
	[ "$(fakes_called cuInit)" = 0,1 ]
	fakes_play gpus=2 model=a100 open_ms=1 fabric_ms=1500
	run prolog 0,1
	[ -z "$output" ]
	policy "gpu_fault = drain" "gpu_timeout = 3s"
	for model in h100 a100; do
		fakes_play gpus=2 model=$model open_ms=1 fabric_ms=600000
		run prolog 0,1
		expect_status 0
		expect_output "[gpu.fabric]"
	done
}

@test "a GPU that fails to start is lost, though the driver leaves it out with no error" {
	policy "gpu_fault = drain"
	fakes_play 3.start=failed
	run gpu
	expect_status 1
	expect_output "GPU 3 ($(uuid 3) at 0000:1d:00.0) is lost: the kernel lists it, but the driver could not start it [gpu.lost]"
	prolog 4
	for machine in 3.start=failed start=failed "3.start=failed cgroup=2,3" "3.start=failed 5.nvmlDeviceGetHandleByIndex_v2=999"; do
		read -ra settings <<<"$machine"
		for ids in 2,3 "$(uuid 2),$(uuid 3)"; do
			fakes_play "${settings[@]}"
			run prolog 2,3 CUDA_VISIBLE_DEVICES="$ids"
			expect_status 1
			expect_output "could not start it [gpu.lost]"
		done
	done
}

@test "a GPU that is excluded, or hidden by a cgroup, is not lost" {
	for machine in 3.excluded=Yes cgroup=0,1,2,4,5,6,7; do
		fakes_play $machine
		run gpu --json
		expect_json '.verdict == "healthy" and (.gpus | length) == 7'
	done
}

@test "each release's own fields give the recovery action and the time lost to slowdowns" {
	for driver in 560.35.03 570.148.08 610.57.04; do
		for action in 1 4; do
			fakes_play driver=$driver recovery=$action
			run gpu_on 0 --level=passive
			expect_status 1
			expect_output "[gpu.recovery]"
		done
	done
	fakes_play recovery=7
	run gpu_on 0 --level=passive
	expect_status 1
	fakes_play recovery=5
	run gpu_on 0 --level=passive
	expect_status 0
	expect_output "IMEX"
	for driver in 570.148.08 575.57.08 580.65.06 580.82.07 580.105.08; do
		fakes_play driver=$driver
		prolog 0
		fakes_change driver=$driver hot_ms=3000 braked_ms=4000
		run epilog 0
		if [ $driver = 570.148.08 ]; then [ -z "$output" ]; else expect_output "for 7 s of the job [gpu.slowdown]"; fi
	done
}

@test "a GPU with no NVLink warns only on a board that links them all" {
	for model in h100 a100 gb200; do
		fakes_play model=$model 1.nvlinks=0
		run gpu --level=passive
		expect_output "0000:1b:00.0) has NVLinks down: 0 work"
	done
	fakes_play model=h100-pcie 1.nvlinks=0
	run gpu --level=passive
	expect_line healthy
}

@test "a flap is seen when the port's own counter is stuck at 255" {
	for downs in 300 302; do
		fakes_port mlx5_0 "4: ACTIVE" 400 300
		prolog 0 SLURM_JOB_NUM_NODES=2
		fakes_port mlx5_0 "4: ACTIVE" 400 $downs
		run epilog 0 SLURM_JOB_NUM_NODES=2
		if [ $downs = 300 ]; then [ -z "$output" ]; else expect_output "mlx5_0/1 went down 2 times"; fi
	done
}
