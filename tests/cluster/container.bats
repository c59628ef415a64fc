#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# A task whose mounts and variables another plugin changes first, as pyxis does.
load ../common

setup_file() {
	CLUSTER=$(cluster_dir)
	cp "$TRAINRIG_BUILD/tests/fakes/.libs/container.so" "$CLUSTER"
	printf 'required %s\n' "$CLUSTER/container.so" \
		"$TRAINRIG_PREFIX/lib/slurm/spank_trainrig.so policy=$CLUSTER/trainrig.conf" >"$CLUSTER/plugstack.conf"
	cluster_up
}

teardown_file() { cluster_down; }
setup() { cluster_reset; }

@test "a fault in the image's allocator variable is reported once, since it stops the merge" {
	job=(srun -N2 -n4 --train-alloc=expandable_segments:True printenv PYTORCH_CUDA_ALLOC_CONF)
	run slurm env IMAGE_ALLOC_CONF=max_split_size_mb=128 "${job[@]}"
	expect_status 0
	expect_count 1 "[alloc.unapplied]"
	run slurm env IMAGE_ALLOC_CONF=max_split_size_mb:128 "${job[@]}"
	refute_output trainrig
	expect_count 4 max_split_size_mb:128,expandable_segments:True
}

@test "a trace directory that is the container's own is reported" {
	mkdir project other
	job=(srun --train-profile=wait=1 --train-profile-dir=project/traces true)
	run slurm env IMAGE_HIDES="$PWD/project" "${job[@]}"
	expect_status 0
	expect_output "the trace directory is not mounted at the same path in the container"
	expect_output "[profile.hook]"
	run slurm env IMAGE_HIDES="$PWD/other" "${job[@]}"
	[ -z "$output" ]
}

@test "a container that hides the installed hook gets a copy, which is the user's" {
	run slurm_as_user env IMAGE_HIDES="$TRAINRIG_PREFIX/share" srun -n4 --train-diagnose \
		/usr/bin/python3 -Bc 'import os; print(os.environ["PYTHONPATH"].split(":")[0]); 1/0'
	expect_output "ZeroDivisionError: division by zero [diagnose.first]"
	copy=$(grep -m1 ^/tmp/.trainrig-hook- <<<"$output")
	diff -r -x __pycache__ -x 'rehearse*' "$TRAINRIG_PREFIX/share/trainrig/python" "$copy"
	[ "$(stat -c %u.%a "$copy")" = "$(slurm_as_user id -u).700" ]
}
