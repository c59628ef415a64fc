# SPDX-License-Identifier: Apache-2.0
load ../common

@test "a descriptor is refused with one that passes" {
	run trainrig check --gpus=8 --train-tma=f32:128:32,bf16:4096x50257:128x64
	expect_status 1
	expect_output "pad 50257 to 50264, as in bf16:4096x50264:128x64 [tma.stride]"
	run trainrig check --gpus=8 --train-tma=f32:128:32,bf16:4096x50264:128x64
	expect_status 0
	refute_output "[tma."
}

@test "a malformed descriptor is a bad option value" {
	run trainrig check --gpus=8 --train-tma=bf16:4096x4096:128
	expect_status 1
	expect_output "has 1 dimension, but the shape has 2 [option.value]"
}
