#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# What NVIDIA's own files can show with no GPU, and the hardware test against the fakes.
# shellcheck disable=SC2154  # fakes.bash sets fakes, and common.bash top

load ../common
load ../fakes/fakes

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset CUDA_VISIBLE_DEVICES
	fakes_install "$PWD/fakes"
}

# assembles VERSION KERNEL ARCHITECTURE...
assembles() {
	local ptxas architecture
	ptxas=$("$top/contrib/setup/nvidia-tools" "ptxas-$1")
	for architecture in "${@:3}"; do
		"$ptxas" --warning-as-error -arch "sm_$architecture" "$fakes/$2.ptx" -o kernel.cubin || return
	done
}

load_kernels_on() {
	fakes_play gpus=1 save_ptx=1 "model=$1"
	fakes_policy >policy
	trainrig gpu --policy=policy
}

@test "ptxas assembles the kernels that the driver is given" {
	load_kernels_on h100
	assembles 12.0 mix 50 70 80 90
	assembles 12.9 mix 100 120
	assembles 12.0 round_trip 90
	assembles 12.9 round_trip 90 100 103
	run assembles 12.9 round_trip 80
	expect_status 255
	load_kernels_on rtx5090
	grep -q 'tensor.2d.shared::cta.global' "$fakes/round_trip.ptx"
	assembles 12.9 round_trip 120 121
}

@test "the real libcuda has every symbol, and its 'no device' proves no fault" {
	run "$top/contrib/setup/nvidia-tools" libcuda
	[ "$status" != 3 ] || skip "$output"
	expect_status 0
	real=${lines[-1]}
	# As root it would load a kernel module and make /dev/nvidiactl.
	[ "$(id -u)" != 0 ] || harmless=(setpriv "--bounding-set=-mknod,-sys_module" --inh-caps=-all)
	CUDA_VISIBLE_DEVICES='' run "${harmless[@]}" "$TRAINRIG_BUILD/tests/hardware/driver_cases" "$top/tests/cases/tma.tsv" "$real"
	expect_status 2
	[[ ${lines[0]} =~ ^([0-9]+)\ of\ ([0-9]+)\ symbols ]]
	[ "${BASH_REMATCH[1]}" = "${BASH_REMATCH[2]}" ]
	fakes_policy "cuda_library = $real" >policy
	CUDA_VISIBLE_DEVICES=0 run "${harmless[@]}" trainrig gpu --policy=policy
	expect_status 2
	expect_output "cuInit: CUDA_ERROR_NO_DEVICE (100) [gpu.unchecked]"
}

@test "tests/hardware/run passes on a healthy machine" {
	run "$top/tests/hardware/run" "$fakes"
	expect_status 0
	expect_output "remembered  remembered"
	expect_line "all-reduce: passed"
	expect_line "GPU 7 at 0000:21:00.0: the kernel's list agrees; persistence on; PCIe x16 in a slot of x16; 18 NVLinks; clock reasons read"
	expect_line "driver 580.65.06; the kernel lists 8 GPUs, of which 0 are excluded; no other vendor"
	expect_count 8 "  device file: may be opened"
	expect_count 8 "  recovery action: read"
	expect_count 8 "  NVLink fabric: joined"
	expect_count 8 "  ms of hardware slowdown: 0"
	expect_line "$(grep -c rules=cuda "$top/tests/cases/tma.tsv") cases, 0 disagreements"
}

@test "tests/hardware/run shows a TMA failure, and where the driver disagrees" {
	fakes_play gpus=1 round_trip=wrong encode=lenient
	sed -i 's/Minor.*/Minor: 5/' "$fakes"/proc/driver/nvidia/gpus/*/information
	run "$top/tests/hardware/run" "$fakes"
	expect_output "the kernel's list DISAGREES"
	expect_status 1
	expect_output "fails the TMA test"
	expect_line "f32:128:31:rules=cuda: driver accept (0), trainrig refuse, table refuse"
}

@test "without NVIDIA's headers it builds, and says what it can't do" {
	"$top/configure" -q --without-cuda CFLAGS=-O0 --enable-werror
	make -s -j"$(nproc)" >make.log
	run cli/trainrig gpu
	expect_status 2
	expect_output "built without NVIDIA's headers"
}
