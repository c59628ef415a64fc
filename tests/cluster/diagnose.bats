#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# --train-diagnose as Slurm sees it: who speaks, as which user, and when nobody does.
# shellcheck disable=SC2016  # the jobs' shells expand

bats_require_minimum_version 1.5.0
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	PYTHON=/usr/bin/python3
	printf 'import os\nif os.environ["SLURM_PROCID"] == "1":\n    raise ValueError("no batch")\n' >train.py
}

log_kill() { # PID CGROUP
	printf 'echo "6,5,1,-;oom-kill:constraint=CONSTRAINT_MEMCG,task_memcg=%s,task=python,pid=%s,uid=%s" >>kmsg' \
		"$2" "$1" "$(id -u)"
}

@test "the rank that failed is named after the tracebacks, and the status is the job's own" {
	run slurm_as_user srun -N2 -w n1,n2 -n2 --train-diagnose "$PYTHON" train.py
	expect_status 1
	[ "${lines[-2]}" = "trainrig: error: $PWD/train.py:3: rank 1 on n2 failed first: ValueError: no batch [diagnose.first]" ]
	[ "${lines[-1]}" = "trainrig: one other rank left no error [diagnose.others]" ]
	expect_count 1 Traceback
	[ "$(ls -A)" = train.py ]
}

@test "without the option nothing is said, set or written" {
	run slurm srun -N2 -w n1,n2 -n2 --gres=gpu:1 "$PYTHON" train.py
	refute_output trainrig:
	run slurm srun --gres=gpu:1 env
	refute_output TRAINRIG_DIAGNOSE
	refute_output TORCH_FR
	[ ! -e trainrig-traces ]
}

@test "a batch job's step speaks once, also from another directory" {
	BATCH_WITH=slurm_as_user run batch -N2 -w n1,n2 --train-diagnose --wrap "mkdir sub; cd sub; srun $PYTHON ../train.py"
	expect_status 1
	expect_count 1 "rank 1 on n2 failed first"
	expect_count 2 "trainrig: "
}

@test "a batch script's own Python is diagnosed, by a child that runs as the user" {
	BATCH_WITH=slurm_as_user run batch --train-diagnose --wrap "$PYTHON -c 'import absent'"
	expect_status 1
	expect_output "ModuleNotFoundError: No module named 'absent' [diagnose.first]"

	[ "$(id -u)" = 0 ] || return 0
	printf 'failure\tkind=exception\ttime_ms=99999999999999\tnode="n1"\texception="secret"\n' >secret
	plant='mkdir $TRAINRIG_DIAGNOSE.failures; ln -s $PWD/secret $TRAINRIG_DIAGNOSE.failures/a.record; false'
	BATCH_WITH=slurm_as_user run batch -w n1 --train-diagnose --train-check=off --wrap "$plant"
	expect_output "failed: secret"
	chmod 600 secret
	BATCH_WITH=slurm_as_user run batch -w n1 --train-diagnose --train-check=off --wrap "$plant"
	refute_output secret
}

@test "the policy turns it on for GPU jobs alone, and --train-profile does too" {
	set_policy "[scope gpus]" "partitions = gpu" "diagnose = yes"
	run batch -N2 -w n1,n2 --gres=gpu:1 --wrap "srun $PYTHON train.py"
	expect_count 1 "rank 1 on n2 failed first"
	run slurm salloc -N2 -w n1,n2 --gres=gpu:1 srun "$PYTHON" train.py
	expect_count 1 "rank 1 on n2 failed first"
	run slurm srun -N2 -w n1,n2 "$PYTHON" train.py
	refute_output trainrig:
	run slurm srun -N2 -w n1,n2 --train-profile=active=1 "$PYTHON" train.py
	expect_output "rank 1 on n2 failed first"
}

@test "the components of a heterogeneous step are summed up together" {
	run slurm srun --train-diagnose -w n1 "$PYTHON" train.py : -w n2 "$PYTHON" train.py
	expect_count 1 "rank 1 on n2 failed first"
	sed 's/"1"/"0"/' train.py >first.py
	run slurm srun --train-diagnose -w n1 "$PYTHON" first.py : -w n2 "$PYTHON" first.py
	expect_count 1 "rank 0 on n1 failed first"
	run slurm salloc -w n1 : -w n2 srun --train-diagnose "$PYTHON" first.py : "$PYTHON" first.py
	expect_count 1 "rank 0 on n1 failed first"
	run slurm salloc -w n1 : -w n2 srun --train-diagnose "$PYTHON" train.py : "$PYTHON" train.py
	expect_count 1 "rank 1 on n2 failed first"
}

@test "steps in two components of one job have different numbers, so neither takes the other's records" {
	run slurm salloc -w n1 : -w n2 sh -c \
		'for group in 0 1; do srun --het-group=$group printenv SLURM_STEP_ID; done'
	expect_line 0
	expect_line 1
}

@test "a cancelled step or job is not diagnosed" {
	run batch -N2 -w n1,n2 --train-diagnose --wrap '
		srun sh -c "touch up.\$SLURM_PROCID; exec sleep 100" &
		until [ -e up.0 ] && [ -e up.1 ]; do sleep 0.1; done
		scancel $SLURM_JOB_ID.0; wait; rm up.*
		srun sh -c "touch up.\$SLURM_PROCID; exec sleep 100" &
		until [ -e up.0 ] && [ -e up.1 ]; do sleep 0.1; done
		echo both ran; scancel $SLURM_JOB_ID; wait'
	expect_line "both ran"
	refute_output trainrig:
}

@test "a kill for host memory is the step's only if the kernel's line can be" {
	set_policy "kernel_log = $PWD/kmsg"
	: >kmsg
	run batch -w n1 --train-diagnose --wrap "$(log_kill 4242 '/slurm/uid_0/job_$SLURM_JOB_ID/step_batch/task_0'); exit 137"
	expect_output "the batch script on n1 failed: it was killed by signal 9"
	expect_output "[diagnose.host_memory]"
	run batch --train-diagnose --train-check=off --wrap "exit 137"
	refute_output trainrig:
	: >kmsg
	run batch -w n1 --train-diagnose --train-check=off --wrap "$(log_kill 4242 /slurm/uid_0/job_99999/step_batch/task_0); exit 137"
	refute_output trainrig:
}

@test "an exception's text stays one short line" {
	cat >train.py <<-'END'
		raise OSError("\033[2J%n $(touch ran)\t\udcff\ntrainrig: refused: x\n" + "long\n" * 100000)
	END
	run slurm srun --train-diagnose -e /dev/null "$PYTHON" train.py
	expect_count 1 "trainrig: "
	expect_output '[2J%n $(touch ran)'
	expect_output "long ... [diagnose.first]"
	refute_output $'\033'
	[ ! -e ran ]
}

@test "dumps of the flight recorder are pointed to, unless the path is the user's" {
	run slurm srun -n2 --train-diagnose sh -c 'touch "$TORCH_FR_DUMP_TEMP_FILE$SLURM_PROCID"; exit 1'
	expect_output "the flight recorder left 2 dumps"
	expect_output "[diagnose.flight]"
	expect_output "run: torchfrtrace $PWD --prefix trainrig-"
	run slurm env TORCH_FR_DUMP_TEMP_FILE=mine srun --train-diagnose printenv TORCH_FR_DUMP_TEMP_FILE
	[ "$output" = mine ]
}

@test "a directory that can't be written leaves the diagnosis to each node" {
	run slurm srun -N2 -w n1,n2 -n2 --train-diagnose --train-profile-dir=/proc/none "$PYTHON" train.py
	expect_status 1
	expect_count 1 "[profile.hook]"
	expect_output "so what follows covers only the ranks on n2"
	expect_output "ValueError: no batch [diagnose.first]"
}

@test "an error that the script survived is not the cause of what comes later" {
	echo 'import apex' >probe.py
	for probe in "-c 'import apex'" probe.py; do
		run slurm srun --train-diagnose sh -c "$PYTHON $probe || true; kill -SEGV \$\$"
		expect_output "task 0 on n1 failed: it was killed by signal 11"
		run -127 slurm srun --train-diagnose sh -c "$PYTHON $probe || true; no_such_program"
		expect_output "status 127; that is a shell's status for a command that it can't find [diagnose.first]"
	done
	run slurm srun --train-diagnose no_such_program
	expect_output "Slurm's status for a program that it can't find"
}

@test "a crash is told though the script goes on to succeed" {
	run batch -N2 -w n1,n2 --train-diagnose --wrap "srun sh -c '$PYTHON train.py; echo done'"
	expect_status 0
	expect_count 1 "ValueError: no batch; the script went on, so Slurm counts this as a success [diagnose.first]"
	run batch --train-diagnose --wrap "SLURM_PROCID=1 $PYTHON train.py; echo done"
	expect_status 0
	expect_count 1 "ValueError: no batch; the script went on"
	[ -z "$(find . -name 'trainrig-*')" ]
}

@test "sys.exit(), argparse and a handler that exits show their own words" {
	printf 'import sys\nsys.exit("no data in /x")\n' >why.py
	run slurm srun --train-diagnose "$PYTHON" why.py
	expect_output "why.py:2: rank 0 on n1 failed: no data in /x [diagnose.first]"
	printf 'import argparse\nargparse.ArgumentParser().parse_args()\n' >args.py
	run slurm srun --train-diagnose "$PYTHON" args.py --lr
	expect_status 2
	expect_output "args.py:2: rank 0 on n1 failed: args.py: error: unrecognized arguments: --lr ["
	printf 'import sys\ntry:\n    {}["key"]\nexcept Exception:\n    sys.exit(1)\n' >handler.py
	run slurm srun --train-diagnose "$PYTHON" handler.py
	expect_output "handler.py:3: rank 0 on n1 failed: KeyError: 'key' ["
	printf 'import sys\ntry:\n    sys.exit("caught")\nexcept SystemExit:\n    pass\n' >caught.py
	run slurm srun --train-diagnose sh -c "$PYTHON caught.py; exit 1"
	expect_output "task 0 on n1 failed: it exited with status 1"
}

@test "a handler that exits with an error when the job is cancelled has not failed" {
	cat >train.py <<-'END'
		import os, signal, sys, time
		signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
		os.system("scancel $SLURM_JOB_ID &")
		time.sleep(100)
	END
	run batch --train-diagnose --wrap "exec $PYTHON train.py"
	expect_output CANCELLED
	refute_output trainrig:
}

@test "launchers that raise the same error are counted as alike" {
	echo 'raise ValueError("no such option")' >torchrun
	run slurm srun -N2 --train-diagnose "$PYTHON" ./torchrun
	expect_output "one other task failed in the same way [diagnose.others]"
}

@test "the watcher is the user's, is no child of the task, and ends with the step" {
	run slurm_as_user srun -n2 --train-stall=1m sh -c \
		'[ $SLURM_LOCALID = 1 ] || ps --ppid $PPID -o pid=,uid=,comm=; wait'
	expect_status 0
	read -r pid uid _ < <(grep trainrig-watch <<<"$output")
	expect_count 1 trainrig-watch
	[ "$uid" = "$(slurm_as_user id -u)" ]
	[ ! -e "/proc/$pid" ] || grep -q '^State:.*Z' "/proc/$pid/status"
}

@test "a watcher that its user has stopped holds neither the step nor the node" {
	run slurm_as_user srun --train-diagnose sh -c 'kill -STOP $(pgrep -P $PPID -x trainrig-watch) && exit 3'
	expect_status 3
	expect_no_drain
}

@test "status and profile say why they have no answer, and leave nothing behind" {
	run slurm trainrig status 99999
	expect_status 2
	expect_output "squeue knows no job 99999"
	run slurm trainrig status ../x
	expect_output "is not a job's id"
	run slurm trainrig profile --ranks=3-1 1
	expect_output "runs backwards"
	id=$(slurm sbatch --parsable -H -o /dev/null --train-stall=5s --wrap 'touch up; sleep 100')
	run slurm trainrig status "$id"
	expect_output "is not running, but PENDING"
	slurm scontrol release "$id"
	until [ -e up ]; do sleep 0.1; done
	run slurm trainrig profile "$id"
	expect_output "has no Python that has imported PyTorch"
	[ "$(id -u)" != 0 ] || run slurm_as_user trainrig status "$id"
	[ "$(id -u)" != 0 ] || expect_output "only its owner can ask it"
	slurm scancel "$id"
	[ -z "$(find . -name 'trainrig-*')" ]
}

@test "a malformed --train-stall is refused" {
	for value in 5 1s 5m,kill off,cancel; do
		run slurm srun --train-stall="$value" true
		expect_status 1
		expect_output "expected off, or a time of 2s or more"
	done
}
