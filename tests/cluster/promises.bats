#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# No user drains a node, and no valid job is refused or stopped.
# shellcheck disable=SC2016  # the jobs' shells expand
load ../common

setup_file() {
	EXTRA_CONF=$'PartitionName=two Nodes=ALL MinNodes=2\nPartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE'
	EXTRA_CONF+=$'\nSlurmctldParameters=enable_configless'
	export EXTRA_CONF
	cluster_up
}
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	script 'echo "world=$TRAINRIG_WORLD_SIZE"'
}

teardown() {
	slurm squeue -h -o %A | slurm xargs -r scancel -Q
	expect_no_drain
}

script() { printf '%s\n' '#!/bin/bash' "$@" >job.sh && chmod 755 job.sh; }
letters() { head -c "$1" /dev/zero | tr '\0' a; }

@test "a value too long for the prolog's environment is refused in every mode" {
	script "#SBATCH --train-alloc=$(letters 140000)" true
	for line in "mode = off" "mode = audit" "no such key = 1"; do
		set_policy "$line"
		run slurm sbatch -N4 job.sh
		expect_status 1
		expect_output "longer than 4096 bytes"
	done
	set_policy "mode = off"
	run batch -N4 --train-alloc=nonsense --wrap='srun true'
	expect_status 0
}

@test "a PYTHONPATH with no room for the hook costs the variables, not the task" {
	run slurm env "PYTHONPATH=$(letters 131040)" srun --train-profile=wait=1 echo ran
	expect_status 0
	expect_line ran
}

@test "an option that takes the script for its value is refused at once" {
	run slurm bash -c 'sleep 1 | sbatch --train-profile job.sh'
	expect_status 1
	expect_output "--train-profile needs a value, and took the script 'job.sh'"
	run slurm sbatch -H --train-profile wait=1 job.sh
	expect_status 0
}

@test "a CPU job is not judged by the variables of the GPU job that submitted it" {
	set_policy "require_layout = yes"
	run batch --gpus-per-node=8 --train-tp=8 --wrap="sbatch -W -o inner.out --wrap 'echo ran'"
	expect_status 0
	[ "$(cat inner.out)" = ran ]
}

@test "a running job keeps its verdict when the policy gets stricter" {
	for before in audit off; do
		set_policy "mode = enforce"
		cp "$POLICY" enforce.conf
		set_policy "mode = $before"
		script "cp enforce.conf $POLICY" 'srun echo step'
		run batch --gres=gpu:8 --train-tp=3 job.sh
		[ "$output" = step ]
		set_policy "mode = $before"
		run slurm salloc -Q --gres=gpu:8 --train-tp=3 ./job.sh
		[ "$output" = step ]
	done
	set_policy "mode = audit"
	script "cp enforce.conf $POLICY" 'srun --train-tp=5 echo step'
	run batch --gres=gpu:8 job.sh
	expect_status 0
	expect_output "(the policy has changed since the job started)"
	# A job that starts under the new policy is held to it.
	run batch --gres=gpu:8 job.sh
	expect_status 78
}

@test "requests that get more than the default are not refused, and know their size" {
	printf 'n1\nn2\n' >hosts
	run slurm env SLURM_HOSTFILE=hosts srun --gres=gpu:8 --train-tp=8 --train-pp=2 ./job.sh
	expect_count 2 world=16
	run batch -n4 --ntasks-per-node=2 --spread-job --gres=gpu:8 --train-tp=8 --train-pp=4 job.sh
	expect_line world=32
	for request in "-N2 --exclusive --gres=gpu:1" "-N2 -p whole --gres=gpu:1" "-p two --gres=gpu:8"; do
		# shellcheck disable=SC2086
		run batch $request --train-tp=8 --train-pp=2 job.sh
		[ "$output" = world=16 ]
	done
	run batch -N2 --exclusive --gres=gpu:1 --train-dp=2 job.sh
	[ "$output" = world=2 ]
}

@test "the ordinary job is still refused at submit, and an accepted one asks the controller nothing" {
	for request in "" "--exclusive" "-p whole" "-N3 -p two"; do
		# shellcheck disable=SC2086
		run slurm sbatch $request --gres=gpu:8 --train-tp=16 job.sh
		expect_status 1
	done
	slurm sdiag --reset
	slurm sbatch -H --exclusive --gres=gpu:8 --train-tp=8 job.sh
	run slurm sdiag
	refute_output REQUEST_PARTITION_INFO
}

@test "a heterogeneous script is recognised however it is piped" {
	run slurm bash -c '{ printf "#!/bin/sh\n#SBATCH --gres=gpu:8 --train-tp=16\n"; sleep 0.5
		printf "#SBATCH hetjob\n#SBATCH --gres=gpu:8\ntrue\n"; } | sbatch -H -p gpu'
	expect_status 0
	run slurm bash -c '{ printf "#!/bin/sh\n#SBATCH --gres=gpu:8 --train-tp=16\n"; sleep 0.5; echo true; } | sbatch -H'
	expect_status 1
	run slurm bash -c 'sbatch -H --gres=gpu:8 --train-tp=16 <(cat job.sh)'
	expect_status 0
	expect_output "may have more components"
}

@test "what travels follows a shrunken job, and stays out of another job" {
	script 'scontrol update "job=$SLURM_JOB_ID" numnodes=1 >/dev/null' '. "./slurm_job_${SLURM_JOB_ID}_resize.sh"' \
		'srun printenv TRAINRIG_WORLD_SIZE'
	run batch -N2 --gres=gpu:8 --train-tp=8 job.sh
	[ "$output" = 8 ]
	other=$(slurm salloc --no-shell --gres=gpu:2 2>&1 | grep -oP 'Granted job allocation \K\d+')
	script "srun --jobid=$other --gres=gpu:2 sh -c 'echo world=\$TRAINRIG_WORLD_SIZE tp=\$TRAINRIG_TP'"
	run batch --gres=gpu:8 --train-tp=8 job.sh
	[ "$output" = "world= tp=" ]
}

@test "a step's variables describe that step, or say that they can't" {
	run slurm salloc -Q --gpus-per-node=8 --train-tp=2 srun --gpus-per-node=2 printenv TRAINRIG_GPUS_PER_NODE
	[ "$output" = 2 ]
	run slurm srun -n2 --train-rendezvous true
	expect_count 1 "[rendezvous.ranks]"
	run slurm srun -n2 --train-rendezvous --train-world=2 printenv WORLD_SIZE
	[ "$output" = $'2\n2' ]
	run slurm srun -N2 --gres=gpu:8 --train-rendezvous true
	[ -z "$output" ]
}

@test "a warning at submit is in the job's log once" {
	run slurm sbatch -W -o job.out --gres=gpu:8 --train-config=missing.json --train-tp=8 --train-model=heads=12 --wrap='srun true'
	expect_count 2 "trainrig: warning"
	run cat job.out
	expect_count 1 "[config.missing]"
	expect_count 1 "[model.heads]"
}

@test "a scope selects by QOS" {
	set_policy "[scope lenient]" "qos = Low" "mode = warn"
	run slurm trainrig check --gres=gpu:8 --train-tp=3 --qos=low
	expect_status 0
	run slurm sbatch --gres=gpu:8 --train-tp=3 --qos=high job.sh
	expect_status 1
	expect_output "refused: 8 GPUs"
}

@test "a burst of submissions loses no record" {
	run slurm bash -c 'seq 1000 | xargs -P 32 -I{} sbatch --test-only --gres=gpu:8 --train-tp=8 job.sh'
	[ "$(wc -l <"$CLUSTER/decisions.log")" = 1000 ]
}

# with_dead_mount CMD...: in the cluster, with a file system at ./dead that never answers.
with_dead_mount() {
	mkdir -p dead
	slurm unshare --mount bash -c 'exec 9<>/dev/fuse
		mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0,allow_other none dead && "$@"' - "$@"
}

@test "a mount that never answers stalls neither sbatch nor the prolog" {
	[ -w /dev/fuse ] || skip "needs /dev/fuse"
	run with_dead_mount timeout 20 bash -c 'cat job.sh | PATH=$PATH:$PWD/dead sbatch -H -p gpu --qos normal'
	expect_status 0
	set_policy "state_dir = $PWD/dead/state"
	run with_dead_mount timeout 20 env SLURMD_NODENAME=n1 SLURM_JOB_ID=9 SLURM_JOB_GPUS=0 CUDA_VISIBLE_DEVICES=0 \
		"$TRAINRIG_PREFIX/libexec/trainrig/prolog"
	expect_status 0
	expect_output "its file system does not answer"
}

@test "doctor works on a configless login node" {
	[ ! -e /etc/slurm/slurm.conf ] || skip "this machine has a slurm.conf"
	# With no slurm.conf, a client looks for munge in the usual place.
	run slurm unshare --mount sh -c 'mount -t tmpfs none /run && mkdir /run/munge &&
		ln -s "$CLUSTER/run/munge.sock" /run/munge/munge.socket.2 &&
		exec env -u SLURM_CONF SLURM_CONF_SERVER=127.0.0.1:16817 trainrig doctor'
	expect_status 0
	expect_output "sbatch offers the --train-* options"
}

@test "doctor says when users can't write the log" {
	chmod 622 "$CLUSTER/decisions.log"
	run slurm trainrig doctor
	expect_output "all users can log to $CLUSTER/decisions.log"
	chmod 644 "$CLUSTER/decisions.log"
	run slurm trainrig doctor
	expect_status 1
	expect_output "decisions are not logged: not all users can write"
}
