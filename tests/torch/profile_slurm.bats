#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# From a job option to a trace: real Slurm, real PyTorch, unchanged scripts.
# shellcheck disable=SC2016,SC2154  # the jobs expand these; common.bash sets top
load ../common

setup_file() {
	NEWEST=$("$top/contrib/setup/pytorch" newest)
	OLDEST=$("$top/contrib/setup/pytorch" oldest)
	TRAINERS=$("$top/contrib/setup/trainers")
	export NEWEST OLDEST TRAINERS SCRIPTS=$top/tests/torch/profile
	export PYTHONDONTWRITEBYTECODE=1 GLOO_SOCKET_IFNAME=lo
	cluster_up
}
teardown_file() { cluster_down; }
setup() { cluster_reset; }

expect_traces() { # "STEP/WINDOW rank R: STEPS"...
	local id
	id=$(cat job.id)
	run "$NEWEST" "$SCRIPTS/traces.py" trainrig-traces
	[ "$output" = "$(printf '%s\n' "${@/#/$id.}")" ] || fail_with "expected the traces: $*"
}

wait_for_line() {
	local tries
	for ((tries = 0; tries < 900; tries++)); do
		if grep -qsx "$1" job.out; then return; fi
		sleep 0.1
	done
	fail_with "the job never printed $1: $(cat job.out)"
}

under_torchrun() {
	run batch --train-profile=skip_first=2,wait=1,active=2,repeat=2 --train-profile-ranks=all --wrap \
		"$1 -m torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 \"\$SCRIPTS/ddp.py\""
	expect_status 0
	expect_count 9 "trainrig: " # where the traces are, and four lines for each window
	expect_output "traces are in $PWD/trainrig-traces/$(cat job.id).batch;"
	expect_traces "batch/step4 rank "{0,1}" of 2: 4 5" "batch/step8 rank "{0,1}" of 2: 8 9"
}

@test "two ranks under torchrun, on the oldest PyTorch" { under_torchrun "$OLDEST"; }

@test "two ranks under torchrun, on the newest, and Holistic Trace Analysis loads them" {
	under_torchrun "$NEWEST"
	run "$TRAINERS" "$SCRIPTS/analyse.py" trainrig-traces/*/step8
	expect_line "ranks 0 1 steps 8 9"
}

@test "one task per rank, with the same losses as unprofiled" {
	job=(-N2 --train-world=2 --train-rendezvous --wrap 'srun "$NEWEST" "$SCRIPTS/ddp.py"')
	run batch "${job[@]}"
	expect_status 0
	[ ! -e trainrig-traces ]
	cat losses.0 losses.1 >unprofiled
	[ "$(sort -u unprofiled | wc -l)" = 24 ]
	rm losses.*

	run batch --train-profile=wait=5,warmup=2,active=3 --train-profile-ranks=0-1 "${job[@]}"
	expect_status 0
	expect_count 5 "trainrig: "
	expect_traces "0/step7 rank "{0,1}" of 2: 7 8 9"
	cat losses.0 losses.1 | cmp - unprofiled
}

@test "only the chosen rank is profiled" {
	run batch -n2 --train-world=2 --train-rendezvous --train-profile=active=2 --train-profile-ranks=1 \
		--wrap 'srun "$OLDEST" "$SCRIPTS/ddp.py"'
	expect_status 0
	expect_traces "0/step1 rank 1 of 2: 1 2"
}

@test "Lightning's steps are the trace's, across epochs and with accumulation" {
	run batch --train-profile=wait=2,active=3 --wrap '"$TRAINERS" "$SCRIPTS/lightning_fit.py"'
	expect_status 0
	expect_line "updates 12"
	expect_traces "batch/step3 rank 0: 3 4 5"
}

@test "a container that the script starts needs only the hook's directory" {
	cat >container <<-'END'
		hook=$TRAINRIG_PREFIX/share/trainrig/python
		mkdir kept && mount --bind "$hook" kept && mount -t tmpfs none "$TRAINRIG_PREFIX" &&
			mkdir -p "$hook" && mount --bind kept "$hook" && "$OLDEST" "$SCRIPTS/loops.py" plain
	END
	run batch --train-profile=active=2 --wrap 'srun unshare -rm sh container'
	expect_status 0
	expect_traces "0/step1 rank 0: 1 2"
}

@test "a requeue saves the open window, and the second run keeps it" {
	slurm sbatch --parsable --requeue --output=job.out --train-profile=wait=2 \
		--wrap 'exec "$OLDEST" "$SCRIPTS/loops.py" waits_to_be_requeued' >job.id
	wait_for_line waiting
	slurm scontrol requeue "$(cat job.id)"
	# Slurm holds a requeued job back for as long as its old credential lasts.
	for _ in {1..600}; do
		[ "$(job_field JobState)" != PENDING ] || break
		sleep 0.1
	done
	expect_traces "batch/step3 rank 0: 3 4"
	sleep 2 # slurmd refuses a job in the second in which it killed it
	slurm scontrol update job="$(cat job.id)" StartTime=now
	wait_for_job "$(cat job.id)"
	run "$NEWEST" "$SCRIPTS/traces.py" trainrig-traces
	expect_line "$(cat job.id).batch/step3 rank 0: 3 4"
	expect_line "$(cat job.id).batch/step3 rank 0: 3 4 5"
}

@test "a step is one update under ZeRO 1 to 3 with several groups, and under FSDP" {
	python=$("$top/contrib/setup/deepspeed")
	for sharding in zero1 zero2 zero3 fsdp; do
		rm -rf trainrig-traces
		run batch -n2 --train-world=2 --train-rendezvous --train-profile=wait=2 \
			--wrap "srun $python \"\$SCRIPTS/sharded.py\" $sharding"
		expect_status 0
		expect_traces "0/step3 rank 0 of 2: 3 4 5"
	done
}

@test "an array's task writes under its own name" {
	run slurm sbatch --parsable --wait --array=0-1 --train-profile=active=1 \
		--wrap '"$OLDEST" "$SCRIPTS/loops.py" plain'
	expect_status 0
	echo "$output" >job.id
	run "$NEWEST" "$SCRIPTS/traces.py" trainrig-traces
	[ "$output" = "$(printf '%s.batch/step1 rank 0: 1\n' "$(cat job.id)"_{0,1})" ]
}

@test "a second user in a shared directory gets traces of their own" {
	[ "$(id -u)" = 0 ] || return 0
	mkdir trainrig-traces
	chown daemon trainrig-traces
	run slurm srun --train-profile=active=1 setpriv --bounding-set=-dac_override \
		"$OLDEST" "$SCRIPTS/loops.py" plain
	expect_output "traces are in $PWD/trainrig-traces-0/"
}
