#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# --train-diagnose as Slurm sees it: who speaks, as which user, and when nobody does.
# shellcheck disable=SC2016  # the jobs' shells expand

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
	[ "${lines[-2]}" = "trainrig: note: $PWD/train.py:3: rank 1 on n2 failed first: ValueError: no batch [diagnose.first]" ]
	[ "${lines[-1]}" = "trainrig: note: 1 other rank: 1 left no error [diagnose.others]" ]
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
	run batch --train-diagnose --wrap "exit 137"
	refute_output trainrig:
	: >kmsg
	run batch -w n1 --train-diagnose --wrap "$(log_kill 4242 /slurm/uid_0/job_99999/step_batch/task_0); exit 137"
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
