#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# read_scripts = yes, in real sbatch and srun.
# shellcheck disable=SC2016,SC2154  # the scripts are text, and common.bash sets top
bats_require_minimum_version 1.5.0
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	set_policy "read_scripts = yes"
	mkdir bin
	touch train.py pretrain_gpt.py
	printf '#!/bin/sh\necho "torchrun ran"\n' >bin/torchrun
	chmod +x bin/torchrun
	PATH=$PWD/bin:$PATH
}

write_job() { printf '%s\n' '#!/bin/bash' "$@" >job.sh; }
torchrun='torchrun --nnodes=2 --nproc_per_node=8 --rdzv_backend=c10d'
per_gpu=(-N2 --gres=gpu:8 --ntasks-per-node=8)

@test "a job with no option is warned at submit, and runs" {
	write_job "#SBATCH ${per_gpu[*]}" "srun $torchrun train.py"
	BATCH_WITH=slurm_as_user run batch job.sh
	expect_status 0
	expect_output "warning: job.sh:3: srun starts torchrun 8 times on a node"
	expect_count 16 "torchrun ran"
}

@test "nothing is read by default, and a sound script gets no output" {
	write_job "srun $torchrun train.py"
	run slurm sbatch -Q -H -N2 --gres=gpu:8 job.sh
	expect_status 0
	[ -z "$output" ]
	set_policy ""
	run slurm sbatch -Q -H "${per_gpu[@]}" job.sh
	expect_status 0
	[ -z "$output" ]
}

@test "the site can refuse, and the fix is accepted" {
	set_policy "read_scripts = yes" "refuse = script.*"
	write_job "srun $torchrun train.py"
	run slurm sbatch -H "${per_gpu[@]}" job.sh
	expect_status 1
	expect_output "try --ntasks-per-node=1 [script.launcher]"
	run slurm sbatch -H "${per_gpu[@]}" --ntasks-per-node=1 job.sh
	expect_status 0
}

@test "the script gets its arguments, the environment and the job's options" {
	write_job "srun $torchrun pretrain_gpt.py --tensor-model-parallel-size \${1:-\${TP:-4}}"
	run slurm sbatch -H -N2 --gres=gpu:8 job.sh 3 -N5
	expect_output "(tp 3)"
	run slurm env TP=5 sbatch -H -N2 --gres=gpu:8 job.sh
	expect_output "(tp 5)"
	run slurm env TP=5 sbatch -H -N2 --gres=gpu:8 --export TP=4 job.sh
	refute_output "trainrig"
	run slurm sbatch -H -N2 --gres=gpu:8 --train-tp=8 job.sh
	expect_output "[script.disagrees]"
}

@test "the script that is read is the one that sbatch takes" {
	write_job "torchrun --nproc_per_node=3 train.py"
	sed s/=3/=4/ job.sh >bin/job.sh
	cp bin/job.sh bin/on-path.sh
	run slurm sbatch -H --gres=gpu:1 --chdir="$PWD" job.sh
	expect_output "job.sh:2: torchrun starts 3 ranks"
	slurm scontrol write batch_script "${output##* }" - | grep -q =3
	run slurm sbatch -H --gres=gpu:1 on-path.sh
	expect_output "on-path.sh:2: torchrun starts 4 ranks"
	# Here sbatch may take either.
	run slurm sbatch -H --gres=gpu:1 --chdir=bin job.sh
	expect_status 0
	refute_output "trainrig"
}

@test "--wrap is read" {
	run slurm sbatch -H --gres=gpu:2 --wrap 'n=4; torchrun --nproc_per_node=$n train.py'
	expect_output "--wrap:1: torchrun starts 4 ranks on a node with 2 GPUs"
}

@test "srun's command line is read" {
	run slurm srun -N2 --gres=gpu:8 bash -c 'torchrun --nnodes=2 --node_rank=0 train.py'
	expect_status 0
	expect_count 1 "the command: all 2 nodes get --node_rank=0"
	run slurm srun -N2 --gres=gpu:8 bash -c 'torchrun --nnodes=2 --node_rank=$SLURM_NODEID train.py'
	expect_status 0
	refute_output "trainrig"
}

@test "a script on stdin is judged by its steps, with all its values known" {
	write_job 'srun torchrun --nnodes=2 --nproc_per_node=$(echo 4) --rdzv_backend=c10d train.py' \
		'srun -N1 -n1 torchrun --nnodes=2 --node_rank=0 --nproc_per_node=2 train.py'
	run batch -N2 --gres=gpu:2 <job.sh
	expect_status 0
	expect_count 1 "trainrig"
	expect_output "the command: torchrun starts 4 ranks on a node with 2 GPUs"
}

@test "a script on a pipe is left for sbatch to read" {
	write_job "echo whole"
	mkfifo pipe
	cat job.sh >pipe 3>&- &
	run batch ./pipe
	expect_status 0
	expect_line whole
}

@test "a heterogeneous job is not held to its first component" {
	set_policy "read_scripts = yes" "refuse = script.*"
	write_job "#SBATCH -N1 --gres=gpu:8" "#SBATCH hetjob" "#SBATCH -N1 --gres=gpu:8" "srun $torchrun train.py"
	run slurm sbatch -H job.sh
	expect_status 0
	refute_output "trainrig"
	write_job "srun $torchrun train.py"
	run slurm sbatch -H -N1 --gres=gpu:8 : -N1 --gres=gpu:8 job.sh
	expect_status 0
	refute_output "trainrig"
}

@test "a reader that hangs, crashes or talks nonsense stops no job" {
	set_policy "read_scripts = yes" "refuse = script.*"
	write_job true
	sed "s|\$| helper=$PWD/bin/helper|" "$CLUSTER/plugstack.conf" >plugstack.conf
	sed "s|^PlugStackConfig=.*|PlugStackConfig=$PWD/plugstack.conf|" "$SLURM_CONF" >slurm.conf
	submit_with() {
		printf '#!/bin/sh\n%s\n' "$1" >bin/helper
		chmod +x bin/helper
		run slurm env SLURM_CONF="$PWD/slurm.conf" sbatch -H job.sh
		expect_status 0
	}
	submit_with 'exec sleep 600'
	expect_output "did not finish within 2000 ms [script.limit]"
	submit_with 'kill -SEGV $$'
	expect_output "[script.unread]"
	submit_with 'echo refuse no.such.rule; echo; echo loud script.nodes text'
	refute_output "trainrig"
}

# The reader shows a value that it knows by objecting to it as an allocator setting.
claims() { # SBATCH_ARGUMENTS SRUN_ARGUMENTS
	local name variables=(NNODES JOB_NUM_NODES NTASKS NPROCS NTASKS_PER_NODE GPUS GPUS_PER_NODE GPUS_ON_NODE
		STEP_NUM_NODES PROCID NODEID LOCALID) probes=() request
	for name in "${variables[@]}"; do
		probes+=("export PYTORCH_ALLOC_CONF=backend:@_${name}_\${SLURM_$name}_; printenv PYTORCH_ALLOC_CONF")
	done
	write_job "${probes[@]/@/batch}"
	for name in "${probes[@]/@/step}"; do
		echo "srun $2 bash -c '$name'"
	done >steps
	cat job.sh steps >probed.sh
	echo "srun $2 bash -c '$(printf '%s\n' "${probes[@]/@/step}")'" >>job.sh
	read -ra request <<<"$1"
	trainrig check "${request[@]}" probed.sh | grep -oE '(batch|step)_[A-Z_]+_[^_]*_' | sort -u >claimed
	batch "${request[@]}" job.sh | grep -oE '(batch|step)_[A-Z_]+_[^_]*_' | sort -u >actual
	echo "== $1 / $2: $(xargs <claimed)"
	[ "$(wc -l <claimed)" -ge 5 ]
	# Each claim is the only value that any task saw.
	diff claimed <(grep -E -f <(sed -E 's/[^_]*_$/[^_A-Z]*_$/; s/^/^/' claimed) actual)
}

@test "what the reader takes Slurm's variables to be is what they are" {
	set_policy ""
	claims "-N2 --gres=gpu:4" ""
	claims "-N2 --gpus-per-node=2 --ntasks-per-node=2" ""
	claims "-N3 -n3 --gpus-per-task=2" "-l"
	claims "-N2 -n4 --gpus=2" ""
	claims "-N2 --ntasks-per-node=4 --gpus-per-task=1" ""
	claims "-N3 --gres=gpu:4 --exclusive" "-N2"
	claims "-N2 --gres=gpu:4" "--overcommit --ntasks-per-node=3"
	claims "-N2 --gpus-per-node=4 --ntasks-per-node=4" "-N1 -n2"
	claims "-N3 --gres=gpu:4" "-n2 --gres=gpu:1"
}

@test "--train-check and TRAINRIG_CHECK read a script that the site would not" {
	set_policy ""
	echo 'RANKS=4' >sizes.env
	write_job '. ./sizes.env' 'torchrun --nproc_per_node=$RANKS train.py'
	BATCH_WITH=slurm_as_user run batch --gres=gpu:2 --train-check job.sh
	expect_status 0
	expect_output "warning: job.sh:3: torchrun starts 4 ranks"
	expect_output "torchrun ran"
	run slurm sbatch -H --gres=gpu:2 --train-check=strict job.sh
	expect_status 1
	run slurm env TRAINRIG_CHECK=strict sbatch -H --gres=gpu:2 job.sh
	expect_status 1
	run slurm env TRAINRIG_CHECK=strict sbatch -H --gres=gpu:2 --train-check=off job.sh
	expect_status 0
	refute_output trainrig
	run slurm sbatch -H --gres=gpu:4 --train-check=strict job.sh
	expect_status 0
	refute_output trainrig
	printf '#!/usr/bin/env python3\n' >job.py
	run slurm sbatch -H --train-check job.py
	refute_output trainrig
}

@test "the reader takes each option of this srun as that does" {
	"$top/tests/tools/srun_options" "$TRAINRIG_PREFIX/bin/trainrig"
}

@test "check agrees with sbatch on #PBS lines, DOS line breaks and --train-check=off" {
	agree() { # agree STATUS ARGUMENT...
		run "-$1" slurm sbatch -H --train-check=strict "${@:2}" job.sh
		run "-$1" trainrig check --train-check=strict "${@:2}" job.sh
	}
	write_job "#PBS -l nodes=2" "#SBATCH --gres=gpu:8" "srun ${torchrun/=2/=3} train.py"
	agree 1
	expect_output "waits for 3 nodes, but the job has 2"
	agree 0 --train-check=off
	write_job "#PBS -l nodes=2" "#SBATCH -N1 --gres=gpu:8" "srun $torchrun train.py"
	run -0 trainrig check --train-check=strict job.sh
	agree 1 --ignore-pbs
	sed -i 's/$/\r/' job.sh
	agree 1
	expect_output "[script.rejected]"
}

@test "a warning is given once at submit, and once in the job's log" {
	write_job "#SBATCH ${per_gpu[*]}" "srun $torchrun train.py"
	run -0 slurm sbatch --wait -o log job.sh
	expect_count 1 "[script.launcher]"
	run cat log
	expect_count 1 "[script.launcher]"
}

@test "sbatch tells the reader of the job's time limit, array and signal" {
	write_job "#SBATCH --gres=gpu:1 --time=00:00:08 --array=1-2 --signal=B:USR1@60" \
		"trap 'echo save' USR1" "rates=(1 2)" 'python train.py ${rates[$SLURM_ARRAY_TASK_ID]}'
	run -0 slurm sbatch -H job.sh
	for rule in advice.time_limit script.array script.trap; do expect_output "[$rule]"; done
	sed -i s/B:USR1/USR1/ job.sh
	run -0 slurm sbatch -H --time=8:00:00 --array=0-1 job.sh
	refute_output trainrig
}
