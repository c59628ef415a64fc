#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The GPU check in SPANK's prolog and in steps.
# shellcheck disable=SC2016,SC2154  # the jobs' shells expand; fakes.bash sets fakes

load ../common
load ../fakes/fakes
load gpu

setup_file() { cluster_up; }
teardown_file() { cluster_down; }
setup() { gpu_reset; }
teardown() {
	touch "$fakes/release"
	gpu_recover
}

on_n1() { run slurm_as_user srun -w n1 "$@" echo the job ran; }
job_is() { [ "$(job_field JobState)" = "$1" ]; }
no_record() { ! compgen -G "$fakes/state/*/job-*" >/dev/null; }

# A rank that is left waiting would outlast the time limit of `slurm`, and end with its status.
expect_step_ended_by_n2() {
	expect_status 137
	expect_count 1 "trainrig: refused: n2: GPU 0"
	expect_output "has no TMA: it has compute capability 8.0, and TMA needs 9.0 [gpu.capability]"
	expect_no_drain
}

@test "a job with no GPUs starts no probe, and one with healthy GPUs hears nothing" {
	on_n1
	[ "$output" = "the job ran" ]
	on_n1 --train-gpu=tma
	expect_output "the job has no GPU here"
	[ ! -s "$fakes/calls" ]
	on_n1 --gres=gpu:2 --train-gpu=tma,cc=9.0,mem=80G,cuda=12.4
	[ "$output" = "the job ran" ]
	[ "$(fakes_called cuInit)" = 0,1 ]
}

@test "a node with no NVIDIA driver is silent, unless the job states a need" {
	! ldconfig -p | grep -q libnvidia-ml || skip "this machine has a driver"
	set_policy "gpu_check = active" "gpu_fault = drain"
	on_n1 --gres=gpu:1
	[ "$output" = "the job ran" ]
	on_n1 --gres=gpu:1 --train-gpu=cc=9.0
	expect_status 78
	expect_output "the job's need 'cc' could not be verified [gpu.unchecked]"
	expect_no_drain
}

@test "only the job's own GPUs are tested, and a pass serves the next job" {
	slurm sbatch -w n1 --gres=gpu:3 --wrap 'touch started; sleep 300'
	wait_until test -e started
	fakes_play 1.memory=wrong
	on_n1 --gres=gpu:2
	on_n1 --gres=gpu:2 --train-gpu=tma
	[ "$output" = "the job ran" ]
	[ "$(fakes_called cuInit)" = 3,4 ]
	[ "$(fakes_called nvmlDeviceGetMemoryInfo)" = 3,3,3,3,4,4,4,4 ] # in each prolog and epilog
}

@test "the record is slurmd's alone, serves every step, and goes with the job" {
	BATCH_WITH=slurm_as_user run batch -w n1 --gres=gpu:2 --train-gpu=tma --wrap \
		"srun true && srun --gres=none true && stat -c 'record %u %a' $fakes/state/n1/job-\$SLURM_JOB_ID"
	expect_status 0
	expect_line "record $(id -u) 644"
	wait_until no_record
	[ "$(fakes_called nvmlInit_v2)" = -1,-1 ] # in the prolog and the epilog, and in no step
}

@test "the record goes even if the policy that placed it has gone" {
	run batch -w n1 --gres=gpu:1 --wrap "ls $fakes/state/n1/job-* && rm $POLICY"
	expect_status 0
	wait_until no_record
}

@test "each unmet need fails the job without a drain, and an old driver only warns" {
	gpu_policy "gpu_fault = drain"
	fakes_play model=a100 cuda=12020
	BATCH_WITH=slurm_as_user run batch --gres=gpu:1 --train-gpu=cc=9.0,mem=80G --wrap 'echo the job ran'
	expect_status 78
	expect_output "has compute capability 8.0, but the job needs 9.0 [gpu.capability]"
	expect_output "has 42.9 GB of memory, but the job needs 80.0 GB [gpu.memory]"
	refute_output "the job ran"
	job_is FAILED
	slurm scontrol show job "$(cat job.id)" | grep -F "AdminComment=trainrig: refused [gpu.capability]: n1: GPU 0"
	on_n1 --gres=gpu:1 --train-tma=bf16:4096x4096:128x64
	expect_status 78
	on_n1 --gres=gpu:1 --train-gpu=cuda=12.4
	expect_status 0
	expect_output "supports CUDA 12.2, but the job needs 12.4 [gpu.version]"
	on_n1 --gres=gpu:1 --train-gpu=tma --train-ignore=gpu.capability
	expect_line "the job ran"
	expect_no_drain
}

@test "an unmet need on one node ends the step on all, every time" {
	fakes_play n2:model=a100
	for _ in $(seq 15); do
		run slurm_as_user srun -N4 --gpus-per-node=2 --train-gpu=tma sleep 300
		expect_step_ended_by_n2
	done
}

@test "that includes a node still in its prolog, or in its step's own check" {
	fakes_play n2:model=a100 n3:nvmlInit_v2=sleep:3000
	run slurm_as_user srun -N4 --gpus-per-node=2 --train-gpu=tma sleep 300
	expect_step_ended_by_n2
	fakes_play n2:model=a100 n3:ncclCommInitAll=sleep:3000
	run slurm_as_user srun -N4 --gpus-per-node=2 --train-gpu=tma,nccl sleep 300
	expect_step_ended_by_n2
}

@test "and the other components of a heterogeneous job" {
	fakes_play n2:model=a100
	run slurm_as_user srun -w n1 --gpus-per-node=1 --train-gpu=tma : -w n2 --gpus-per-node=1 --train-gpu=tma sleep 300
	expect_step_ended_by_n2
}

@test "under report, a fault fails a job that stated a need and warns the others" {
	fakes_play 1.remap_failed=1
	on_n1 --gres=gpu:2
	expect_status 0
	expect_output "warning: n1: GPU 1 (GPU-fa4e0100-0000-4000-8000-000000000001 at 0000:1b:00.0) could not replace"
	expect_output "the fault is proven, so this job may fail: --exclude=n1"
	on_n1 --gres=gpu:2 "$(grep -o -- '--train-gpu=[^ ]*' <<<"$output")"
	expect_status 78
	expect_output "submit again with --exclude=n1 [gpu.remap]"
	refute_output "the job ran"
	expect_no_drain
}

@test "under drain, the job is requeued and runs on another node" {
	gpu_policy "gpu_fault = drain"
	fakes_play n1:0.recovery=1
	slurm_as_user sbatch --parsable --gres=gpu:1 --output=out --wrap 'echo ran on $SLURMD_NODENAME' >job.id
	wait_until eval '[ "$(job_field Restarts)" = 1 ] && job_is PENDING'
	expect_drained n1 "0000:1a:00.0) needs recovery: the driver asks for a reset [gpu.recovery]"
	[ "$(trainrig report --json "$CLUSTER/decisions.log" | jq .by_node.n1.drained)" = 1 ]
	# Slurm holds it, unless nohold_on_prolog_fail is set, and makes it wait out its credential.
	slurm scontrol release "$(cat job.id)"
	slurm scontrol update "jobid=$(cat job.id)" starttime=now
	wait_until job_is COMPLETED
	[ "$(cat out)" = "ran on n2" ]
}

@test "a job's comment keeps what the site put there, and gains only its first refusal" {
	fakes_play model=a100
	slurm sbatch -H --parsable --gres=gpu:1 --wrap 'srun --train-gpu=tma true; srun --train-gpu=mem=1T true' >job.id
	slurm scontrol update "jobid=$(cat job.id)" AdminComment=site
	slurm scontrol release "$(cat job.id)"
	wait_until job_is FAILED
	run slurm scontrol show job "$(cat job.id)"
	expect_output "AdminComment=site; trainrig: step 0 refused [gpu.capability]"
	refute_output gpu.memory
	slurm sbatch --array=1-2 --gres=gpu:1 --wrap '[ $SLURM_ARRAY_TASK_ID = 1 ] || srun --train-gpu=tma true'
	wait_until queue_is_empty
	run slurm squeue -h --states=all --Format=ArrayTaskID:_,admin_comment:8
	expect_line "2_trainrig"
	refute_output 1_trainrig
}

@test "gpu_drain_limit holds for a bad driver on every node, one by one" {
	drained() { slurm sinfo -hN -p gpu -t drain -o %N | xargs; }
	gpu_policy "gpu_fault = drain" "gpu_drain_limit = 50%" "gpu_timeout = 3s"
	fakes_play nvmlInit_v2=18
	slurm scontrol update nodename=n4 state=drain reason=repairs
	for node in n1 n2; do
		slurm_as_user sbatch --no-requeue -w $node --gres=gpu:1 --wrap true
		wait_until queue_is_empty
	done
	run slurm_as_user srun -w n3 --gres=gpu:1 echo the job ran
	expect_line "the job ran"
	[ "$(drained)" = "n1 n2 n4" ]
}

@test "when all nodes fail at once, exactly gpu_drain_limit stay drained" {
	fakes_play recovery=1
	for limit in 1 2 3 1 2 3; do
		gpu_policy "gpu_fault = drain" "gpu_drain_limit = $limit"
		slurm sh -c 'for node in n1 n2 n3 n4; do
			SLURMD_NODENAME=$node SLURM_JOB_GPUS=0 CUDA_VISIBLE_DEVICES=0 "$0" --policy="$1" && echo in service &
		done; wait' "$TRAINRIG_PREFIX/libexec/trainrig/prolog" "$POLICY" >told
		run slurm sinfo -hN -p gpu -t drain -o '%N %E'
		expect_count $limit "trainrig: n"
		[ "${#lines[@]}" = $limit ]
		[ "$(grep -c 'in service' told)" = $((4 - limit)) ]
		gpu_recover
	done
}

@test "a job on four faulty nodes leaves exactly the limit drained" {
	gpu_policy "gpu_fault = drain" "gpu_drain_limit = 2"
	fakes_play recovery=1
	run slurm_as_user srun -N4 --gpus-per-node=1 true
	wait_until queue_is_empty
	run slurm sinfo -hN -p gpu -t drain -o '%N %E'
	expect_count 2 "trainrig: n"
	[ "${#lines[@]}" = 2 ]
}

@test "an admin's own reason is never overwritten, with or without a limit" {
	for limit in none 1; do
		gpu_policy "gpu_fault = drain" "gpu_drain_limit = $limit"
		fakes_play recovery=1 nvmlInit_v2=once:sleep:2000
		slurm_as_user sbatch --no-requeue -w n1 --gres=gpu:1 --wrap 'touch ran'
		wait_until grep -q nvmlInit_v2 "$fakes/calls"
		slurm scontrol update nodename=n1 state=drain reason="ticket 42"
		wait_until queue_is_empty
		[ "$(slurm sinfo -h -p gpu -t drain -o '%N %E')" = "n1 ticket 42" ]
		[ ! -e ran ]
		gpu_recover
	done
}

@test "a trainer's features warn once of an old GPU, by the policy's gpu_cc or else on the node" {
	echo 'print("the job ran")' >sft.py
	train='python3 sft.py --per_device_train_batch_size 1 --bf16 --attn_implementation flash_attention_2'
	job=(--train-check -N2 --gpus-per-node=1)
	run batch "${job[@]}" --wrap "srun $train"
	expect_count 2 "the job ran"
	refute_output "[gpu.feature]"
	fakes_play model=t4
	run batch "${job[@]}" --wrap "srun $train; srun $train"
	expect_status 0
	expect_count 2 "[gpu.feature]"
	expect_output "bf16 needs compute capability 8.0, but the job's GPUs have 7.5; ask for newer GPUs, or use fp16"
	run slurm srun "${job[@]}" sh -c "$train"
	expect_count 2 "[gpu.feature]"
	run slurm srun "${job[@]}" --train-ignore=gpu.feature sh -c "$train"
	refute_output "[gpu.feature]"

	gpu_policy "gpu_cc = 7.0"
	run batch "${job[@]}" --wrap "srun $train"
	expect_count 2 "FlashAttention needs compute capability 8.0, but the job's GPUs have 7.0"
	run cat "job-$(cat job.id).out" # the other line was sbatch's
	expect_count 2 "[gpu.feature]"
}

@test "a job on AMD's GPUs runs, whatever it needs" {
	gpu_policy "gpu_fault = drain" "refuse = gpu.unchecked" "nvml_library = $fakes/absent.so"
	fakes_play gpus=0
	mkdir -p "$fakes/sys/class/kfd/kfd"
	on_n1 --gres=gpu:2
	[ "$output" = "the job ran" ]
	on_n1 --gres=gpu:2 --train-gpu=mem=60G,tma,nccl
	expect_status 0
	expect_output "(trainrig checks only NVIDIA's GPUs) [gpu.unchecked]"
	expect_no_drain
	rm -r "$fakes/sys/class/kfd"
	on_n1 --gres=gpu:2 --train-gpu=mem=60G
	expect_status 78
}

@test "a node whose GPUs all failed to start runs no job in silence" {
	fakes_play start=failed
	on_n1 --gres=gpu:2
	expect_output "is lost: the kernel lists it, but the driver could not start it"
	gpu_policy "gpu_fault = drain"
	on_n1 --gres=gpu:2
	refute_output "the job ran"
	expect_drained n1 "[gpu.lost]"
}

@test "without persistence mode, a step's own check as the user starts each GPU once" {
	gpu_policy "gpu_check = passive"
	fakes_play open_ms=20
	on_n1 --gres=gpu:2 --train-gpu=tma,nccl
	[ "$output" = "the job ran" ]
	[ "$(grep -c "^n1 .* start " "$fakes/calls")" = 24 ] # in the prolog, the step and the epilog
}

@test "a job that is cancelled does not wait for a hung all-reduce, in the prolog or in a step" {
	for level in nccl active; do
		gpu_policy "gpu_check = $level" "gpu_timeout = 4s" "nccl_timeout = 10m"
		fakes_play ncclGroupEnd=hang
		slurm_as_user sbatch --parsable --gres=gpu:2 --train-gpu=nccl --wrap true >job.id
		wait_until grep -q ncclGroupEnd "$fakes/calls"
		slurm scancel "$(cat job.id)"
		wait_until queue_is_empty
	done
	expect_no_drain
}

@test "a job of several nodes hears of a low locked-memory limit and a port that went down" {
	limited() { run slurm_as_user prlimit --memlock=65536: srun --gpus-per-node=1 "$@" sh -c 'ulimit -l'; }
	limited -w n1,n2
	refute_output trainrig
	fakes_port mlx5_0 "4: ACTIVE" 400
	fakes_port mlx5_1 "4: ACTIVE" 400
	limited -w n1
	[ "$output" = 64 ]
	fakes_port mlx5_1 "1: DOWN" 10
	limited -w n1,n2
	expect_status 0
	expect_output "n2: tasks may lock only 64 KiB of memory"
	expect_output "[gpu.memlock]"
	expect_line "trainrig: warning: n1 has lost RDMA bandwidth in this boot: mlx5_1/1 is down [gpu.rdma]"
}

@test "a level that the user raises runs as the user, once for the job, and never drains" {
	gpu_policy "gpu_check = passive" "gpu_fault = drain"
	BATCH_WITH=slurm_as_user run batch -w n1 --gres=gpu:2 --train-gpu=nccl --wrap 'srun true && srun true'
	expect_status 0
	[ "$(grep -E 'cuInit|ncclCommInitAll' "$fakes/calls" | cut -d' ' -f2 | uniq -c | xargs)" = "4 $(job_user)" ]
	for machine in sums=wrong memory=wrong; do
		fakes_change $machine
		on_n1 --gres=gpu:2 --train-gpu=nccl
		expect_status 78
		expect_output wrong
	done
	expect_no_drain
}

@test "nothing in a job's environment reaches a probe or chooses its GPUs" {
	gpu_policy "gpu_fault = drain" "gpu_check = passive"
	echo 'not a library' >libjson-c.so.5
	run slurm_as_user srun -w n1 --gres=gpu:1 --train-gpu=tma \
		--export=ALL,SLURM_JOB_GPUS=99,CUDA_VISIBLE_DEVICES=5,SLURMD_NODENAME=n9,LD_LIBRARY_PATH="$PWD" true
	refute_output trainrig
	[ "$(grep cuInit "$fakes/calls" | cut -d' ' -f1,4)" = "n1 0" ]
	expect_no_drain
}

@test "gpu_check = off and mode = off start no probe" {
	gpu_policy "gpu_check = off"
	on_n1 --gres=gpu:1 --train-gpu=tma
	expect_status 0
	expect_output "the site has turned GPU checks off"
	gpu_policy "mode = off"
	on_n1 --gres=gpu:1 --train-gpu=tma
	[ "$output" = "the job ran" ]
	[ ! -s "$fakes/calls" ]
}

@test "a probe that can't be killed delays the job by the deadline, and no more" {
	gpu_policy "gpu_timeout = 2s" "gpu_fault = drain"
	fakes_play cuInit=stick
	on_n1 --gres=gpu:1
	expect_status 0
	expect_output "could not be killed [gpu.unchecked]"
	expect_no_drain
}

@test "without its state directory, the step checks for itself" {
	gpu_policy "state_dir = $POLICY/state" "gpu_fault = drain"
	on_n1 --gres=gpu:1 --train-gpu=tma
	[ "$output" = "the job ran" ]
	grep -q "^n1 $(job_user) cuInit" "$fakes/calls"
	expect_no_drain
}

@test "a scope chooses the policy by the partition that the job got" {
	fakes_play recovery=1
	gpu_policy "gpu_fault = drain"
	printf '%s\n' '[scope debug]' 'partitions = debug' 'gpu_fault = report' >>"$POLICY"
	on_n1 -p debug --gres=gpu:1
	expect_line "the job ran"
	expect_no_drain
	on_n1 -p gpu --gres=gpu:1
	expect_drained n1 "[gpu.recovery]"
}

@test "a scope for large jobs sets the prolog's level, by the whole job's GPUs" {
	printf '%s\n' "[scope big]" "min_gpus = 16" "gpu_check = nccl" >>"$POLICY"
	slurm srun -N1 --gpus-per-node=8 true
	[ "$(grep -c ncclAllReduce "$fakes/calls")" = 0 ]
	slurm srun -N2 --gpus-per-node=8 true
	grep -q ncclAllReduce "$fakes/calls"

	sed -i 's/gpu_check = nccl/gpu_check = off/' "$POLICY"
	: >"$fakes/calls"
	slurm srun -N2 --gpus-per-node=8 true
	[ ! -s "$fakes/calls" ]
}

@test "a broken policy probes no GPU" {
	echo "newer_key = 1" >>"$POLICY"
	run slurm srun --gres=gpu:1 --train-gpu=tma true
	expect_status 0
	expect_output "GPU checks off"
}

@test "no job starts on a GPU that is proven to give wrong data, unless the mode only warns" {
	fakes_play 0.mix=wrong
	run slurm_as_user srun -w n1 --gres=gpu:1 echo the job ran
	expect_status 78
	expect_output "[gpu.compute]"
	expect_no_drain
	gpu_policy "mode = warn"
	run slurm_as_user srun -w n1 --gres=gpu:1 echo the job ran
	expect_output "the job ran"
}

@test "a driver that is only slow refuses nothing, whatever the site raises" {
	gpu_policy "gpu_timeout = 1s" "refuse = gpu.unchecked"
	fakes_play nvmlInit_v2=sleep:3000
	run slurm_as_user srun -w n1 --gres=gpu:1 --train-gpu=mem=1G echo the job ran
	expect_status 0
	expect_output "(a time-out proves nothing) [gpu.unchecked]"
}

@test "AdminComment names a refused step, and is left alone if it is JSON or the site says so" {
	comment() { slurm scontrol show job "$(cat job.id)" | sed -n 's/^ *AdminComment=//p' | sed 's/ *$//'; }
	step='srun --train-gpu=cc=20.0 true; true'
	run batch --train-check -w n1 --gres=gpu:1 --wrap "$step"
	expect_status 0
	[[ $(comment) == "trainrig: step 0 refused [gpu.capability]: n1: GPU 0"* ]]

	slurm sbatch --parsable -H -o /dev/null -w n1 --gres=gpu:1 --wrap "$step" >job.id
	slurm scontrol update "jobid=$(cat job.id)" 'AdminComment={"a":1}'
	slurm scontrol release "$(cat job.id)"
	wait_for_job "$(cat job.id)"
	[ "$(comment)" = '{"a":1}' ]

	gpu_policy "admin_comment = no"
	run batch --train-check -w n1 --gres=gpu:1 --wrap "$step"
	expect_output "[gpu.capability]"
	[ -z "$(comment)" ]
}
