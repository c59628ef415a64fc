# SPDX-License-Identifier: Apache-2.0
# trainrig gpu and the Prolog= program on simulated GPUs, with no Slurm.
# shellcheck disable=SC2154  # fakes.bash sets fakes, and bats output

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset CUDA_VISIBLE_DEVICES
	export SLURMD_NODENAME=n1 SLURM_CONF=$PWD/slurm.conf
	: >slurm.conf # with no controller, so that scontrol fails at once
	fakes_install "$PWD/fakes"
	policy ""
}

teardown() { touch "$fakes/release"; }

policy() { fakes_policy "$@" "log = $PWD/log" >policy; }
gpu() { trainrig gpu --policy=policy "$@"; }
gpu_on() { CUDA_VISIBLE_DEVICES=$1 gpu "${@:2}"; }
uuid() { echo "GPU-fa4e0${1}00-0000-4000-8000-000000000001"; }
expect_json() { jq -e "$1" <<<"$output" >/dev/null || fail_with "expected $1"; }

# prolog GPUS [VARIABLE=VALUE]...
prolog() {
	env SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=1 SLURM_JOB_PARTITION=gpu SLURM_JOB_GPUS="$1" CUDA_VISIBLE_DEVICES="$1" \
		"${@:2}" "$TRAINRIG_PREFIX/libexec/trainrig/prolog" --policy="$PWD/policy"
}
