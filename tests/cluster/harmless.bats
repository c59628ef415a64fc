#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# A job runs with trainrig as it does without it, and can hold no node.
# shellcheck disable=SC2016  # the jobs' shells expand
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	unset PYTHONPATH
	PATH=/usr/bin:$PATH
	SITE=("diagnose = yes" "alloc_default = max_split_size_mb:64")
	printf 'import os\nif os.environ["SLURM_PROCID"] == "1":\n    raise ValueError("no batch")\n' >train.py
}

teardown() { [ -z "${MOUNT_PID:-}" ] || kill "$MOUNT_PID"; }

# same_without SCRIPT: the job succeeds with trainrig off, and says the same under the site's defaults.
# Its output with trainrig's own lines is left in $output.
same_without() {
	local bare
	printf '#!/bin/bash\nset -e\n%s\n' "$1" >job.sh
	set_policy "mode = off"
	run batch -w n1 --gres=gpu:1 job.sh
	expect_status 0
	bare=$output
	set_policy "${SITE[@]}"
	run batch -w n1 --gres=gpu:1 job.sh
	expect_status 0
	[ "$(grep -v '^trainrig: ' <<<"$output")" = "$bare" ] || fail_with "without trainrig: $bare"
}

@test "a script's default for PYTHONPATH holds, also in a sourced file, and its steps get the hook" {
	mkdir src
	echo 'print("mine")' >src/mine.py
	echo 'export PYTHONPATH=${PYTHONPATH:-$PWD/src}' >env.sh
	same_without "$(cat env.sh); python3 -c 'import mine'"
	expect_count 1 "[hook.left_out]"
	same_without 'source $SLURM_SUBMIT_DIR/env.sh; srun python3 -c "import mine"'
	run batch -N2 -w n1,n2 --gres=gpu:1 --wrap '. ./env.sh; srun python3 train.py'
	expect_output "rank 1 on n2 failed first"
}

@test "appending to an unset PYTHONPATH still adds the working directory, and only that does" {
	mkdir tools
	echo 'print("here")' >here.py
	printf 'try:\n    import here\nexcept ImportError:\n    print("absent")\n' >tools/run.py
	same_without 'python3 tools/run.py; srun python3 tools/run.py
		export PYTHONPATH=$PYTHONPATH:/x; python3 tools/run.py; srun python3 tools/run.py'
	[ "$output" = $'absent\nabsent\nhere\nhere' ]
	run batch -w n1 --gres=gpu:1 --wrap 'export PYTHONPATH=$PYTHONPATH:/x; python3 -c "1/0"'
	expect_output "ZeroDivisionError: division by zero [diagnose.first]"
}

@test "the site's allocator default hides no variable of the script's" {
	show='printenv PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF || true'
	same_without "export PYTORCH_ALLOC_CONF=expandable_segments:True; $show"
	same_without "export PYTORCH_CUDA_ALLOC_CONF=\${PYTORCH_CUDA_ALLOC_CONF:-backend:native}; $show"
	same_without "export PYTORCH_NPU_ALLOC_CONF=expandable_segments:True; $show; srun sh -c '$show'"
	expect_output "[alloc.unapplied]"
	run batch --wrap "$show"
	expect_count 2 max_split_size_mb:64
}

@test "a job that goes well finds its directory empty and leaves it so, whatever it survived" {
	mkdir empty
	set_policy "${SITE[@]}"
	for option in --train-check=off --train-diagnose --train-profile=wait=1; do
		run slurm env -C empty sbatch -W -o "$PWD/out" -w n1 --gres=gpu:1 "$option" --wrap '
			python3 -c "import apex" 2>/dev/null; srun sh -c "python3 -c 1/0 2>/dev/null; true"
			srun false 2>/dev/null; ls -A; echo $TRAINRIG_DIAGNOSE_LOCAL'
		expect_status 0
		[[ $(cat out) == /dev/shm/trainrig-*.failures ]]
		wait_for_job "${output##* }"
		[ ! -e "$(cat out)" ]
		[ -z "$(ls -A empty)" ]
	done
}

@test "--train-diagnose=no overrides the site, for the job's steps too" {
	set_policy "diagnose = yes"
	run batch -N2 -w n1,n2 --gres=gpu:1 --train-diagnose=no --wrap 'printenv PYTHONPATH; srun python3 train.py'
	expect_status 1
	refute_output trainrig:
	refute_output share/trainrig
	run batch -N2 -w n1,n2 --gres=gpu:1 --train-diagnose=no --wrap 'srun --train-diagnose=yes python3 train.py'
	expect_output "rank 1 on n2 failed first"
}

@test "two users in one directory each get their diagnosis" {
	for runner in slurm slurm_as_user; do
		run "$runner" srun -N2 -w n1,n2 --train-diagnose python3 train.py
		expect_output "rank 1 on n2 failed first"
	done
	[ "$(ls -A)" = train.py ]
}

@test "on a full disk each node gives its own diagnosis, and says so" {
	mkdir full
	with_daemons mount -t tmpfs -o size=4k,mode=777 full full
	run with_daemons env -C full srun -N2 -w n1,n2 --train-diagnose \
		sh -c "head -c 9999 /dev/zero >filler 2>/dev/null; python3 $PWD/train.py"
	expect_output "(No space left on device), so what follows covers only the ranks on n2"
	expect_output "ValueError: no batch [diagnose.first]"
	run with_daemons ls -A full
	[ "$output" = filler ]
	with_daemons umount full
}

@test "a trace directory on a mount that never answers holds neither the job nor the node" {
	[ -w /dev/fuse ] || skip "needs /dev/fuse"
	mkdir dead
	with_daemons sh -c 'echo $$; exec "$0" dead' "$top/tests/tools/dead_mount" >mount.out 3>&- &
	until grep -q mounted mount.out; do
		kill -0 $!
		sleep 0.1
	done
	MOUNT_PID=$(head -n 1 mount.out)
	job=(--train-diagnose --train-profile-dir="$PWD/dead/t")

	run with_daemons srun -N2 -w n1,n2 "${job[@]}" python3 train.py
	expect_status 1
	expect_output "no answer within 2 s"
	expect_output "ValueError: no batch [diagnose.first]"

	id=$(slurm_as_user sbatch --parsable -w n1 "${job[@]}" --wrap 'touch started; sleep 100')
	for ((tries = 0; tries < 300; tries++)); do
		[ ! -e started ] || break
		sleep 0.1
	done
	[ -e started ]
	slurm scancel "$id"
	wait_for_job "$id"
	kill -0 "$MOUNT_PID"
	expect_no_drain
}

@test "the log has a script's rule, place and figures, and none of its text" {
	set_policy "mode = audit" "read_scripts = yes"
	cat >job.sh <<-'END'
		#!/bin/bash
		exit_early=1 torchrun --nproc_per_node=4 "$SECRET.py"
		axolotl train "https://u:$SECRET@host/a.yaml"
		torchrun "--$SECRET" a.py
	END
	SECRET=hf_abcdef slurm sbatch -H --gres=gpu:2 job.sh
	PYTORCH_CUDA_ALLOC_CONF=hf_abcdef slurm sbatch -H --train-config=hf_abcdef.json --wrap true
	slurm scancel --state=PENDING
	run cat "$CLUSTER/decisions.log"
	refute_output hf_abcdef
	expect_output '"message": "... starts 4 ranks on a node with 2 GPUs", "file": "job.sh", "line": 2'
	for rule in script.missing script.option config.missing alloc.syntax; do
		expect_output "\"rule\": \"$rule\""
	done
}
