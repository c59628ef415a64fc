# SPDX-License-Identifier: Apache-2.0
# Hangs, and what only looks like one: real Slurm over two nodes, and real PyTorch.
# shellcheck disable=SC2016,SC2154  # the jobs expand these; common.bash sets top
load ../common
load ../fakes/fakes

setup_file() {
	NEWEST=$("$top/contrib/setup/pytorch" newest)
	OLDEST=$("$top/contrib/setup/pytorch" oldest)
	export NEWEST OLDEST SCRIPT=$top/tests/torch/profile/hanging.py
	export PYTHONDONTWRITEBYTECODE=1 GLOO_SOCKET_IFNAME=lo
	cluster_up
}
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	mkfifo release
}

teardown() {
	[ ! -e job.id ] || slurm scancel "$(cat job.id)"
	[ ! -e job.id ] || wait_for_job "$(cat job.id)"
}

place() { echo "hanging.py:$(grep -nE "# $1( |\$)" "$SCRIPT" | cut -d: -f1)"; }

submit() { slurm sbatch --parsable -o log -w n1,n2 --train-rendezvous --train-check=off "$@" >job.id; }

each_a_task() { # OPTION PYTHON PAUSE...
	submit -n4 --ntasks-per-node=2 -O --train-world=4 "$1" --wrap "srun $2 $SCRIPT ${*:3}"
}

under_torchrun() { # OPTION PYTHON PAUSE...
	submit -N2 "$1" --wrap "srun sh -c 'exec $2 -m torch.distributed.run --nnodes=${NNODES:-2} \
		--nproc-per-node=2 --node-rank=\$SLURM_NODEID --master-addr=127.0.0.1 \
		--master-port=\$MASTER_PORT $SCRIPT ${*:3}'"
}

wait_until() {
	local tries
	for ((tries = 0; tries < 1200; tries++)); do
		if "$@"; then return; fi
		sleep 0.1
	done
	output=$(cat log)
	fail_with "timed out waiting for: $*"
}

has_lines() { [ -e log ] && [ "$(grep -cF -- "$2" log)" -ge "$1" ]; }

# next_stall N: leaves the lines of the job's Nth stall in $output.
next_stall() {
	wait_until has_lines "$1" '[diagnose.stall]'
	output=$(awk -v n="$1" '/^trainrig: no progress/ { seen++ } seen == n' log)
}

release() { timeout 20 sh -c ': >release'; }

finish() {
	wait_for_job "$(cat job.id)"
	output=$(cat log)
	[ -z "$(find . -name 'trainrig-*.failures')" ]
}

@test "a rank that is blocked, spins, holds the GIL or is stopped is named while the job runs" {
	PATH=$("$top/contrib/setup/py-spy"):$PATH each_a_task --train-stall=3s "$OLDEST" blocked spinning gil stopped
	next_stall 1
	[[ $output == "trainrig: no progress for "*" s, after step 4"* ]] || fail_with "expected the heading"
	expect_line "trainrig:   rank 2 on n2 is stuck at $(place blocked), blocked [diagnose.stall]"
	expect_line "trainrig:   ranks 0-1,3 wait for it in backward, at $(place backward)"
	release
	next_stall 2
	expect_output "rank 1 on n1 is stuck at $(place spinning), spinning ["
	release
	next_stall 3
	expect_output "rank 3 on n2 holds the GIL at $(place gil), blocked ["
	release
	next_stall 4
	expect_output "rank 0 on n1 is stopped by a signal or a debugger, at $(place stopped) ["
	release
	finish
	expect_count 4 finished
	expect_count 4 "no progress"
	expect_output "the job advances again"
}

@test "under torchrun: a stuck loader, a held GIL with no py-spy, and uneven batches" {
	under_torchrun --train-stall=3s "$NEWEST" loader gil uneven
	next_stall 1
	expect_output "rank 0 on n1 is stuck at $(place loader), waiting for its DataLoader ["
	release
	next_stall 2
	expect_output "rank 3 on n2 holds the GIL at an unknown line"
	release
	next_stall 3
	expect_output "rank 3 on n2 waits in barrier, at $(place uneven) ["
	expect_output "every rank waits, but not in the same collective"
	refute_output diagnose.network
}

@test "ranks that all wait alike point to the network, and the nodes say what they saw" {
	fakes_install "$CLUSTER/fakes"
	fakes_policy "gpu_check = passive" "log = off" >"$POLICY"
	fakes_xid 0 48
	SBATCH_GRES=gpu:2 each_a_task --train-stall=3s "$OLDEST" blocked network
	next_stall 1
	fakes_xid 0 79
	refute_output gpu.xid
	release
	wait_until has_lines 2 '[gpu.xid]'
	next_stall 2
	expect_output "ranks 0-3 wait in recv, at $(place network) [diagnose.stall]"
	expect_output "points to the network or a GPU [diagnose.network]"
	expect_count 2 "had Xid 79 (it fell off the bus) during the job"
	refute_output "Xid 48"
}

@test "a rendezvous that never completes is told by the launchers, and cancel ends the step" {
	set_policy "stall = 3s,cancel"
	NNODES=3 under_torchrun --train-diagnose "$OLDEST"
	finish
	expect_output "in the rendezvous, at "
	expect_output "the rendezvous does not complete"
	expect_output "trainrig: cancelling $(cat job.id).0"
	refute_output "is stuck"
}

@test "a stray barrier's line is shown when the collectives time out" {
	TIMEOUT=4 each_a_task --train-diagnose "$OLDEST" barrier
	finish
	expect_output "rank 0 waited at ${SCRIPT%/*}/$(place barrier) [diagnose.first]"
	expect_output "ranks 1-3 waited at ${SCRIPT%/*}/$(place all_reduce)"
}

@test "a rank's death is told while the others live on, also if no hang is looked for" {
	set_policy "stall = off"
	each_a_task --train-diagnose "$OLDEST" dies
	wait_until has_lines 1 '[diagnose.ranks]'
	output=$(cat log)
	expect_output "$(place dies): rank 3 on n2 failed first, in dies(): KeyError: 'label' [diagnose.first]"
	expect_output "ranks 0-2 stand still at $(place outlives)"
}

@test "long work on one rank or on all is no hang, but it is told before the others time out" {
	PAUSE=6 each_a_task --train-stall=4s,cancel "$OLDEST" checkpoint evaluation evaluation_on_all compiler slow_exit
	finish
	expect_count 4 finished
	refute_output trainrig
	PAUSE=60 TIMEOUT=10 each_a_task --train-stall=4s,cancel "$OLDEST" evaluation
	wait_until has_lines 1 '[diagnose.timeout]'
	output=$(cat log)
	expect_output "and times out in about"
	expect_output "rank 1 on n1 is at work at"
}

@test "Trainer, Lightning and DeepSpeed evaluate and save with no alarm" {
	for pair in hf-trainer:huggingface trainers:lightning deepspeed:deepspeed; do
		python=$("$top/contrib/setup/${pair%:*}")
		PAUSE=6 submit -N2 --ntasks-per-node=1 --train-world=2 --train-stall=4s,cancel \
			--wrap "srun $python ${SCRIPT%/*}/pausing.py ${pair#*:}"
		finish
		expect_count 2 finished
		refute_output trainrig:
	done
}

@test "a running job is suspended, asked, profiled and cancelled" {
	each_a_task --train-stall=4s,cancel "$OLDEST" endless
	id=$(cat job.id)
	wait_until test -e training
	slurm scontrol suspend "$id"
	sleep 7
	slurm scontrol resume "$id"

	run slurm trainrig status --json "$id.0"
	jq -e '.answered == 2 and .last_step > 4 and ([.groups[].ranks[].rank] | sort) == [0, 1, 2, 3]' <<<"$output"
	run slurm trainrig profile --ranks=all --steps=2 "$id.0"
	expect_status 0
	expect_output "rank 2 is the slowest of 4"
	expect_output "rank 2, steps "
	refute_output --train-profile-ranks
	run slurm trainrig status "$id"
	[[ ${lines[0]} =~ ^$id.0:\ after\ step\ [0-9]+,\ at\ [0-9.]+\ s\ a\ step\;\ the\ last\ large\ write ]]
	expect_output "training, at hanging.py:"

	slurm scancel "$id"
	finish
	expect_output "the job was cancelled or ran out of time after step"
	expect_output "[diagnose.stopped]"
	refute_output diagnose.stall
}

@test "a job does not notice that its watcher has died" {
	each_a_task --train-stall=3s,cancel "$OLDEST" endless
	wait_until test -e training
	for pid in $(pgrep -x trainrig-watch); do
		if [ "$(readlink "/proc/$pid/ns/net")" = "$(slurm readlink /proc/self/ns/net)" ]; then
			kill -KILL "$pid"
			killed=$((${killed:-0} + 1))
		fi
	done
	[ "$killed" = 3 ]
	touch enough
	finish
	expect_count 4 finished
	refute_output trainrig
}
