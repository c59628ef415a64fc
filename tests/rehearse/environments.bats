#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The real tools that jobs set their environments up with.
# shellcheck disable=SC2016,SC2154  # the scripts are text, and common.bash sets variables
bats_require_minimum_version 1.5.0
load common

setup_file() {
	local status=0
	TOOLS=$("$top/contrib/setup/environments") || status=$?
	[ "$status" != 3 ] || skip "needs micromamba, mamba or conda"
	[ "$status" = 0 ]
	APPTAINER=$("$top/contrib/setup/apptainer")
	export TOOLS APPTAINER PATH=$TRAINRIG_PREFIX/bin:/usr/bin:/bin:/usr/sbin
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export HOME=$PWD
	python3 -m venv --without-pip env
	printf '%s\n' 'import argparse' 'argparse.ArgumentParser().parse_args()' >train.py
}

teardown() { [ -z "${WORK:-}" ] || leave_work; }

# both_ways: job.sh, which passes its arguments on to train.py, ends well but not with a wrong flag.
both_ways() {
	run "$@" trainrig rehearse --timeout=9m job.sh
	[[ $output == "trainrig: reached the end of the script, in "*" s" ]]
	run "$@" trainrig rehearse --timeout=9m job.sh --wrong
	expect_output "train.py: unrecognized arguments: --wrong [rehearse.failed]"
}

# with_package NAME CMD...: runs a command as if that unpacked package were installed.
with_package() {
	unshare --map-root-user --mount sh -c 'for dir in usr etc; do
		mount -t overlay -o "lowerdir=$0/$dir:/$dir" none /$dir || exit; done; exec "$@"' "$TOOLS/$1" "${@:2}"
}

@test "Lmod and environment-modules load a module under a login shell, and a wrong name is warned of" {
	mkdir -p modules/mine
	printf '#%%Module\nprepend-path PATH %s\n' "$PWD/env/bin" >modules/mine/1.0
	for package in lmod environment-modules; do
		printf '%s\n' '#!/bin/bash -l' 'module purge' 'module use $PWD/modules' 'module load ${NAME:-mine}' \
			'srun python train.py "$@"' >job.sh
		both_ways with_package $package
		run with_package $package env NAME=mien trainrig rehearse job.sh
		expect_output "job.sh:4: 'module load \${NAME:-mine}' failed, and the script went on [rehearse.command]"
		refute_output "would fail"
	done
}

@test "conda activates an environment, and one that isn't there is warned of" {
	for start in ". $TOOLS/conda/etc/profile.d/conda.sh" "eval \"\$($TOOLS/conda/bin/conda shell.bash hook)\""; do
		write_job "$start" 'conda activate ${NAME:-base}' 'python train.py "$@"'
		both_ways env
	done
	run env NAME=absent trainrig rehearse --timeout=9m job.sh
	expect_output "job.sh:4: 'conda activate \${NAME:-base}' failed"
	refute_output "would fail"
}

@test "uv run makes an environment, whose Python is watched, and which is gone afterwards" {
	printf '[project]\nname = "mine"\nversion = "1"\n' >pyproject.toml
	write_job "$TOOLS/conda/bin/uv run --offline -p /usr/bin/python3 train.py \"\$@\""
	both_ways env
	[ ! -e .venv ]
	[ ! -e uv.lock ]
}

@test "Apptainer runs an image whose Python is watched, and keeps the job's PYTHONPATH" {
	enter_work
	export APPTAINER_SILENT=true APPTAINER_USERNS=true
	cp "$BATS_TEST_TMPDIR/train.py" .
	echo 'Bootstrap: scratch' >image.def
	PATH=$PATH:$APPTAINER apptainer build --sandbox image image.def
	chmod -R a+rX image
	mkdir -p image/usr lib
	for link in bin lib lib64; do ln -sfn "usr/$link" "image/$link"; done
	touch lib/mine.py
	echo 'import mine' >>train.py
	# With no dist-packages, only the bound script can start the hook.
	mkdir empty tools
	write_job 'export PYTHONPATH=$PWD/lib PATH=$PATH:$PWD/tools/bin' \
		'apptainer exec -B /usr,empty:/usr/lib/python3/dist-packages,empty:/usr/local image python3 train.py "$@"'
	# Another user may not be able to enter the cache.
	if [ "$(id -u)" = 0 ]; then
		as_user=(unshare --mount sh -c 'mount --bind "$0" tools && exec "$@"' "${APPTAINER%/bin}" "${as_user[@]}")
	else
		ln -s "$APPTAINER" tools/bin
	fi
	both_ways user
}
