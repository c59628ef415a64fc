#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# What a task's variables become inside real Apptainer.
# shellcheck disable=SC2016  # the jobs' shells expand
load ../common

# An image that has only its own environment, and a plain one. The host's programs are mounted in.
setup_file() {
	local bin status=0
	bin=$("$top/contrib/setup/apptainer") || status=$?
	[ "$status" != 3 ] || skip "needs micromamba, mamba or conda"
	[ "$status" = 0 ]
	cluster_up
	export PATH=$PATH:$bin IMAGE=$CLUSTER/image APPTAINER_BIND=/usr APPTAINER_SILENT=true APPTAINER_USERNS=true
	printf '%s\n' 'Bootstrap: scratch' '%environment' 'export PYTHONPATH=/image' \
		'export PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:999' >"$IMAGE.def"
	apptainer build --sandbox "$IMAGE" "$IMAGE.def"
	mkdir -p "$IMAGE/usr"
	for link in bin lib lib64; do
		ln -sfn "usr/$link" "$IMAGE/$link"
	done
	export PLAIN=$CLUSTER/plain
	cp -a "$IMAGE" "$PLAIN"
	: >"$PLAIN/.singularity.d/env/90-environment.sh"
}

teardown_file() { [ -z "${CLUSTER:-}" ] || cluster_down; }
setup() { cluster_reset; }

@test "figures, the rendezvous and locked settings arrive, however the environment is cleaned" {
	set_policy "alloc_locked = max_split_size_mb:64"
	for cleaning in --no-home --cleanenv --containall "--cleanenv --no-eval"; do
		# shellcheck disable=SC2086
		run slurm srun -w n1 --gres=gpu:8 --train-tp=4 --train-rendezvous apptainer exec $cleaning "$IMAGE" \
			printenv TRAINRIG_DP MASTER_ADDR PYTORCH_CUDA_ALLOC_CONF
		[ "$output" = $'2\nn1\nmax_split_size_mb:64' ]
	done
}

@test "a job that asks nothing leaves the image's environment alone" {
	run slurm srun sh -c 'env | grep APPTAINERENV; apptainer exec "$IMAGE" printenv PYTORCH_CUDA_ALLOC_CONF'
	[ "$output" = max_split_size_mb:999 ]
}

@test "Python loads the hook ahead of the image's path, and a directory's name stays text" {
	dir="$PWD/a \$(touch run) \`touch run\` \"b\" \\c"
	run slurm srun --train-profile=wait=1 --train-profile-dir="$dir" apptainer exec --cleanenv -B "$PWD" "$IMAGE" \
		/usr/bin/python3 -c 'import os, sys, sitecustomize, trainrig
print(os.environ["TRAINRIG_PROFILE_DIR"], os.path.dirname(sitecustomize.__file__), "/image" in sys.path, sep="\n")'
	expect_status 0
	[ "${lines[0]}" = "$dir" ]
	[ "${lines[1]}" = "$TRAINRIG_PREFIX/share/trainrig/python" ]
	[ "${lines[2]}" = True ]
	[ ! -e run ]
}

@test "a user's own value stays, and a nested job inherits none of trainrig's" {
	run batch --gres=gpu:8 --train-tp=4 --wrap='export APPTAINERENV_TRAINRIG_PP=7
		srun --train-tp=2 apptainer exec --cleanenv "$IMAGE" printenv TRAINRIG_TP TRAINRIG_PP
		sbatch -Q -W -o inner.out --wrap="env | grep ^APPTAINERENV" >/dev/null'
	[ "$output" = $'2\n7' ]
	[ "$(cat inner.out)" = APPTAINERENV_TRAINRIG_PP=7 ]
}

@test "a container has the path that it would have had, behind the hook" {
	hook=$TRAINRIG_PREFIX/share/trainrig/python
	cat >job.sh <<-'END'
		#!/bin/bash
		for image in "$IMAGE" "$PLAIN"; do
			for flags in --no-home --cleanenv --compat --env=PYTHONPATH=/flag; do
				for setting in A=1 PYTHONPATH=/code SINGULARITYENV_PYTHONPATH=/older APPTAINERENV_PYTHONPATH=/twin; do
					echo "$flags $setting: $(env "$setting" apptainer exec "$flags" "$image" printenv PYTHONPATH)"
				done
			done
		done
	END
	unset PYTHONPATH
	bare=$(batch job.sh)
	[[ $bare == *": /code"* && $bare == *": /older"* && $bare == *": /image"* ]]
	set_policy "diagnose = yes"
	run batch --gres=gpu:1 job.sh
	expect_count 32 ": $hook"
	[ "$(sed -E "s|$hook:?||" <<<"$output")" = "$bare" ]
}

@test "a default gives way to the user's own value and to the image's" {
	set_policy "alloc_default = max_split_size_mb:64"
	show=(printenv MASTER_ADDR PYTORCH_CUDA_ALLOC_CONF)
	run slurm srun -w n1 --train-rendezvous env MASTER_ADDR=mine PYTORCH_CUDA_ALLOC_CONF=backend:native \
		apptainer exec "$PLAIN" "${show[@]}"
	[ "$output" = $'mine\nbackend:native' ]
	run slurm srun -w n1 --train-rendezvous apptainer exec --cleanenv --env MASTER_ADDR=flag "$IMAGE" "${show[@]}"
	[ "$output" = $'flag\nmax_split_size_mb:999' ]
	run slurm srun -w n1 --train-rendezvous apptainer exec --cleanenv "$PLAIN" "${show[@]}"
	[ "$output" = $'n1\nmax_split_size_mb:64' ]
}

@test "an error in a container is diagnosed, and one that was survived leaves nothing" {
	for flags in --cleanenv --containall; do
		run slurm srun --train-diagnose apptainer exec "$flags" -B "$PWD" "$PLAIN" /usr/bin/python3 -c 1/0
		expect_output "ZeroDivisionError: division by zero [diagnose.first]"
		slurm sbatch -W -o /dev/null --train-diagnose \
			--wrap "apptainer exec $flags -B $PWD $PLAIN /usr/bin/python3 -c 1/0; true" >../id
		wait_for_job "$(grep -o '[0-9]*$' ../id)"
		[ -z "$(ls -A)" ]
	done
}

@test "a job that builds an image or writes to one gets no mount, and is told" {
	printf '%s\n' 'Bootstrap: localimage' "From: $PLAIN" >new.def
	run batch --train-diagnose --wrap 'set -e; apptainer build --sandbox new new.def
		apptainer exec --writable --no-home --no-mount cwd new touch /made'
	expect_status 0
	expect_count 1 "[apptainer.left_out]"
	[ -e new/made ]
}
