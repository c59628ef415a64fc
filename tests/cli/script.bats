#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# trainrig check SCRIPT. tests/unit/test_script.c has the rules one by one.
# shellcheck disable=SC2016,SC2154  # the scripts are text, and common.bash sets top
bats_require_minimum_version 1.5.0
load ../common

setup() { cd "$BATS_TEST_TMPDIR" && touch train.py pretrain_gpt.py grpo.py server.py; }

write_job() { printf '%s\n' '#!/bin/bash' '#SBATCH -N2 --gpus-per-node=8' "$@" >job.sh; }
torchrun='srun torchrun --nnodes=$SLURM_NNODES --nproc_per_node=8 --rdzv_backend=c10d'

# A case is a script in which @sound|faulty@ marks the one place where the two differ.
check_case() { # FILE 1|2
	local arguments variables
	sed -E "s/@([^@|]+)\|([^@|]+)@/\\$2/" "$1" >job.sh
	read -ra arguments <<<"$(sed -n 's/^# arguments: //p' job.sh)"
	mapfile -t variables < <(sed -n 's/^# environment: //p' job.sh)
	run env "${variables[@]}" trainrig check job.sh "${arguments[@]}"
	expect_status 0
}

@test "under each kind of header, a sound script is silent and its faulty twin is caught" {
	local file rule words count=0
	for file in "$top"/tests/cases/headers/*.in; do
		echo "$file"
		read -r rule words < <(sed -n 's/^# expect: //p' "$file")
		check_case "$file" 1
		refute_output "job.sh:"
		check_case "$file" 2
		expect_count 1 "job.sh:"
		expect_output "[$rule]"
		expect_output "$words"
		count=$((count + 1))
	done
	[ $count = 12 ]
}

@test "a finding warns, until the site raises its rule or all that scripts say" {
	write_job "$torchrun pretrain_gpt.py --tensor-model-parallel-size 3"
	run trainrig check --json job.sh
	expect_status 0
	[ "$(jq -r '.verdict, .findings[0].rule' <<<"$output" | xargs)" = "warn layout.world" ]
	for rule in layout.world script.layout.world 'script.*'; do
		printf '[site]\nrefuse = %s\n' "$rule" >policy
		run trainrig check --policy=policy job.sh
		expect_status 1
		expect_output "refused: job.sh:3: "
	done
}

@test "every fix, put into the script, passes" {
	local fix fixes count=0
	write_job "$torchrun pretrain_gpt.py --tensor-model-parallel-size=3 --num-attention-heads=48 \\" \
		"--global-batch-size=100 --micro-batch-size=2"
	cp job.sh faulty.sh
	run trainrig check --json job.sh
	fixes=$(jq -r '.findings[].message' <<<"$output" | sed -n 's/.*; try //p' | sed 's/, or /\n/g')
	while read -ra fix; do
		cp faulty.sh job.sh
		for flag in "${fix[@]}"; do
			sed -i -E "s/${flag%=*}=[^ ]+/$flag/" job.sh
			[[ $flag != --nodes=* ]] || sed -i "s/-N2/$flag/" job.sh
		done
		run trainrig check job.sh
		refute_output "job.sh:"
		count=$((count + 1))
	done <<<"$fixes"
	[ $count -ge 2 ]
}

@test "nothing in a script is run" {
	write_job 'touch a; x=$(touch b) y=`touch c`; eval "touch d"; cat <(touch e) >f' \
		'echo "touch g" >h.sh; source h.sh; bash -c "touch i"; z=$((x[$(touch j)]))' \
		"$torchrun pretrain_gpt.py --num-attention-heads 12 --tensor-model-parallel-size 8"
	run trainrig check job.sh
	expect_status 0
	[ "$(find . -type f ! -name 'separate-stderr*' ! -name "*.py")" = ./job.sh ]
}

@test "a DeepSpeed file on disk is read, unless the script may mean another" {
	echo '{"train_batch_size": 24, "train_micro_batch_size_per_gpu": 1}' >ds.json
	write_job "$torchrun train.py --deepspeed ds.json"
	run trainrig check job.sh
	expect_output "job.sh:3: in 'ds.json', global batch 24 is not a multiple of 16"
	mkdir elsewhere && touch make.py elsewhere/train.py && echo {} >elsewhere/ds.json
	for first in 'cd elsewhere' '#SBATCH --chdir=elsewhere' 'python make.py --out ds.json' 'jq . a >ds.json'; do
		write_job "$first" "$torchrun train.py --deepspeed ds.json"
		run trainrig check job.sh
		refute_output "job.sh:"
	done
	rm ds.json && mkfifo ds.json
	write_job "$torchrun train.py --deepspeed ds.json"
	run timeout 60 trainrig check job.sh
	expect_status 0
}

@test "many scripts are judged at once, each by itself" {
	write_job "TP=3" "$torchrun pretrain_gpt.py --tensor-model-parallel-size \${TP:-4}"
	sed /^TP=/d job.sh >sound.sh
	run trainrig check --json job.sh sound.sh job.sh
	[ "$(jq -r .verdict <<<"$output" | xargs)" = "warn ok warn" ]
}

@test "each limit gives a note, and the job is accepted" {
	write_job
	head -c 4200000 /dev/zero | tr '\0' '\n' >>job.sh
	run trainrig check job.sh
	expect_status 0
	expect_output "longer than 4 MiB"
	write_job "$(printf '( %.0s' {1..65}) true $(printf ' )%.0s' {1..65})"
	run trainrig check job.sh
	expect_output "job.sh:3: the script nests deeper than 64 levels"
	write_job a=1234 "$(printf 'a=$a$a; %.0s' {1..30})"
	run trainrig check job.sh
	expect_output "job.sh:4: the script expands to more than 1 MiB"
	expect_output "[script.limit]"
}

@test "a glob in refuse raises what a script proves, and no guess" {
	printf '[site]\nlog = off\nrefuse = %s\n' 'script.*' >glob.conf
	printf '[site]\nlog = off\nrefuse = %s\n' script.option >exact.conf
	printf '#!/bin/bash\ntorchrun --newer_option=1 -m train\n' >guess.sh
	printf '#!/bin/bash\ntorchrun --nproc_per_node=8 -m train\n' >proof.sh
	run trainrig check --policy=glob.conf --gres=gpu:4 guess.sh
	expect_status 0
	expect_output "[script.option]"
	run -1 trainrig check --policy=exact.conf --gres=gpu:4 guess.sh
	run -1 trainrig check --policy=glob.conf --gres=gpu:4 proof.sh
}

@test "a launcher that drops what trainrig adds is pointed out" {
	printf '#!/bin/bash\ndeepspeed --hostfile hosts %s --module train\n' "" >pdsh.sh
	printf '#!/bin/bash\ndeepspeed --hostfile hosts %s --module train\n' --launcher=slurm >srun.sh
	printf '#!/bin/bash\n%s llamafactory-cli train\n' "" >factory.sh
	printf '#!/bin/bash\n%s llamafactory-cli train\n' OPTIM_TORCH=0 >kept.sh
	alloc=--train-alloc=max_split_size_mb:64
	for job in "-N2 --train-diagnose pdsh.sh" "-N2 $alloc pdsh.sh" "-N1 $alloc factory.sh"; do
		# shellcheck disable=SC2086
		run trainrig check --gres=gpu:8 $job
		expect_output "[script.dropped]"
	done
	for job in "-N2 pdsh.sh" "-N1 $alloc pdsh.sh" "-N2 $alloc srun.sh" "-N1 $alloc kept.sh" "-N1 --train-diagnose factory.sh"; do
		# shellcheck disable=SC2086
		run trainrig check --gres=gpu:8 $job
		refute_output "[script.dropped]"
	done
}

@test "a file that would take a gigabyte is not read, and one mistake made 200 times takes six lines" {
	python3 -c 'print("{\"a\": [" + "{}," * 1300000 + "{}]}")' >large.json
	run trainrig check --train-config=large.json
	expect_status 0
	expect_output "large.json: there is too little memory to read it"
	{ echo '#!/bin/bash' && yes 'torchrun --nproc_per_node=8 -m train' | head -n 200; } >job.sh
	run trainrig check --gres=gpu:4 job.sh
	expect_count 6 "[script.processes]"
	expect_output "and 195 more of this kind"
}

@test "check tells a layout that passed from one that was never seen" {
	judged() { trainrig check --json job.sh | jq -c "$1"; }
	write_job "$torchrun pretrain_gpt.py --tensor-model-parallel-size 4"
	[ "$(judged '[.understood[] | .judged, .reason], .unread')" = $'[["launch","layout"],null]\n[]' ]
	run -0 trainrig check job.sh
	expect_output "megatron, tp 4; layout judged"
	refute_output "dp 16"
	refute_output TRAINRIG_

	write_job "source /nowhere/env.sh" "$torchrun pretrain_gpt.py --tensor-model-parallel-size \$TP"
	[ "$(judged '.understood[0].judged')" = '["launch"]' ]
	[ "$(judged '.unread[] | [.line, .reason]')" = "[3,\"'/nowhere/env.sh' could not be read\"]" ]
	run -0 trainrig check job.sh
	expect_output "layout not judged: $(judged '.understood[0].reason' | jq -r .)"

	write_job "vllm serve nowhere/model -tp 4"
	run -0 trainrig check job.sh
	expect_output "layout not judged: its model's config.json is not on this machine"
}

@test "--train-ignore silences a warning, and --train-check=off reads nothing" {
	write_job "${torchrun/=8/=9} train.py"
	run -0 trainrig check job.sh
	expect_output "[script.processes]"
	for option in --train-ignore=script.processes --train-check=off; do
		run -0 trainrig check --strict "$option" job.sh
		refute_output "[script.processes]"
	done
}

@test "an option that trainrig doesn't know swallows nothing, refuses nothing, and ends no check" {
	local faulty=${torchrun/=8/=9}
	write_job "$faulty train.py"
	run -1 trainrig check --train-check=strict job.sh
	for line in "${faulty/srun/srun --newer}" "${faulty/srun/srun --newer 5}" \
		"${faulty/torchrun/torchrun --newer}" "${faulty/torchrun/torchrun --newer=5}"; do
		write_job "$line train.py"
		run -0 trainrig check --train-check=strict job.sh
		expect_output "warning: job.sh:3: torchrun starts 9 ranks on a node with 8 GPUs"
	done
}
