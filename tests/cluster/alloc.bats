# SPDX-License-Identifier: Apache-2.0
load ../common

setup_file() { cluster_up; }
teardown_file() { cluster_down; }

setup() {
	cluster_reset
	# show LABEL: prints the three variables, with - for one that is unset.
	cat >show <<-'END'
		#!/bin/sh
		echo "$1 ${PYTORCH_CUDA_ALLOC_CONF--} ${PYTORCH_HIP_ALLOC_CONF--} ${PYTORCH_ALLOC_CONF--}"
	END
	chmod 755 show
}

teardown() { expect_no_drain; }

# Both names have the value, and the HIP name is unset.
expect_exported() { expect_line "$1 $2 - $2"; }

script() { printf '%s\n' '#!/bin/bash' "$@" >job.sh; }

SPLIT=max_split_size_mb EXPAND=expandable_segments:True THREADS=pinned_num_register_threads

@test "all three clients refuse a misread setting, with the correction" {
	for client in srun salloc sbatch; do
		run slurm "$client" --train-alloc=$SPLIT:32GB ./show ran
		expect_status 1
		expect_output "try '$SPLIT:32768' [alloc.misread]"
		refute_output "ran -"
	done
}

@test "the default, the variable, the option and the lock are merged in that order" {
	set_policy "alloc_default = $EXPAND, $SPLIT:512, $THREADS:1, roundup_power2_divisions:1" \
		"alloc_locked = roundup_power2_divisions:8"
	run slurm_as_user env "PYTORCH_ALLOC_CONF=$SPLIT:128, $THREADS:2" \
		srun -N2 --train-alloc=$THREADS:4,roundup_power2_divisions:4 ./show task
	expect_status 0
	merged=$EXPAND,$SPLIT:128,$THREADS:4,roundup_power2_divisions:8
	expect_count 2 "task $merged - $merged"
	expect_count 1 "[alloc.locked]"
}

@test "with nothing to add, the variables are untouched and nothing is said" {
	run slurm env "PYTORCH_HIP_ALLOC_CONF=$SPLIT: 128" srun --train-tp=1 ./show task
	[ "$output" = "task - $SPLIT: 128 -" ]
	run slurm env PYTORCH_ALLOC_CONF=faulty srun ./show task
	[ "$output" = "task - - faulty" ]
}

@test "a job with no option gets the site's default silently, and none declines it" {
	set_policy "alloc_default = $EXPAND"
	run slurm srun ./show task
	[ "$output" = "task $EXPAND - $EXPAND" ]
	run slurm srun --train-alloc=none ./show task
	[ "$output" = "task - - -" ]
	set_policy "alloc_default = $EXPAND" "alloc_locked = backend:native"
	run slurm srun --train-alloc=none ./show task
	expect_exported task backend:native
}

@test "a faulty variable warns once and is left alone" {
	set_policy "alloc_default = $EXPAND"
	run slurm env PYTORCH_CUDA_ALLOC_CONF=$SPLIT:32GB srun -N2 --train-tp=1 ./show task
	expect_status 0
	expect_count 2 "task $SPLIT:32GB - -"
	expect_count 1 "[alloc.misread]"
}

@test "under --export=NONE the option and the site's settings arrive, and the variable doesn't" {
	set_policy "alloc_default = $EXPAND"
	run slurm env PYTORCH_ALLOC_CONF=$THREADS:2 \
		srun --export=NONE --train-alloc=$SPLIT:64 "$PWD/show" task
	expect_exported task $EXPAND,$SPLIT:64

	script "./show script" "$(command -v srun) $PWD/show step"
	PYTORCH_ALLOC_CONF=$THREADS:2 run batch --export=NONE --train-alloc=$SPLIT:64 job.sh
	expect_exported script $EXPAND,$SPLIT:64
	expect_exported step $EXPAND,$SPLIT:64
}

@test "what a script exports counts as the user's, under any of the three names" {
	set_policy "alloc_default = $SPLIT:512"
	script "#SBATCH --train-alloc=$EXPAND" "./show script" "srun ./show plain" \
		"PYTORCH_CUDA_ALLOC_CONF=$SPLIT:21 srun ./show first" \
		"PYTORCH_HIP_ALLOC_CONF=$SPLIT:22 srun ./show second" \
		"export PYTORCH_ALLOC_CONF=$SPLIT:23" "srun ./show third"
	PYTORCH_CUDA_ALLOC_CONF=$THREADS:2 run batch job.sh
	expect_status 0
	# The site's default would hide what this script exports, so its own shell gets none.
	expect_exported script $THREADS:2,$EXPAND
	expect_exported plain $SPLIT:512,$THREADS:2,$EXPAND
	expect_exported first $SPLIT:21,$EXPAND
	expect_line "second $SPLIT:22,$EXPAND $SPLIT:22,$EXPAND $SPLIT:22,$EXPAND"
	expect_exported third $SPLIT:23,$EXPAND
	refute_output "trainrig:"
}

@test "a step's own option replaces the job's, and a step inside a step gets the same" {
	set_policy "alloc_default = $SPLIT:512"
	script "srun --train-alloc=$THREADS:4 ./show own" "srun --train-alloc=none ./show declined" \
		"srun srun --overlap ./show nested"
	PYTORCH_ALLOC_CONF=backend:native run batch --train-alloc=$EXPAND job.sh
	expect_status 0
	expect_exported own $SPLIT:512,backend:native,$THREADS:4
	expect_line "declined - - backend:native"
	expect_exported nested $SPLIT:512,backend:native,$EXPAND
}

@test "steps under salloc get the option" {
	run slurm salloc --train-alloc=$EXPAND env PYTORCH_ALLOC_CONF=$SPLIT:64 srun ./show step
	expect_exported step $SPLIT:64,$EXPAND
}

@test "a fault that a script exports is named at its srun" {
	script "export PYTORCH_ALLOC_CONF=$SPLIT=64" "srun ./show step"
	run batch --train-alloc=$EXPAND --train-check=off job.sh
	expect_status 0
	expect_count 1 "try '$SPLIT:64' [alloc.syntax]"
	expect_line "step - - $SPLIT=64"
}

@test "a nested sbatch keeps the user's variable but not the outer job's option" {
	script "sbatch --wait --output=inner.out --wrap './show inner'" "cat inner.out"
	PYTORCH_ALLOC_CONF=$SPLIT:64 run batch --train-alloc=$EXPAND job.sh
	expect_status 0
	expect_line "inner - - $SPLIT:64"
}

@test "--export inside a job is neither hidden by the job's export nor given it" {
	script "srun --export=ALL,PYTORCH_CUDA_ALLOC_CONF=$SPLIT:64 ./show step" \
		"sbatch --wait --output=1.out --export=ALL,PYTORCH_ALLOC_CONF=$SPLIT:65 ./show given" \
		"sbatch --wait --output=2.out --export=PYTORCH_CUDA_ALLOC_CONF ./show named" "cat ?.out"
	run batch --train-alloc=$EXPAND job.sh
	expect_status 0
	expect_exported step $SPLIT:64,$EXPAND
	expect_line "given - - $SPLIT:65"
	expect_line "named - - -"
}
