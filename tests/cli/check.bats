#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
load ../common

setup() { cd "$BATS_TEST_TMPDIR" || return; }

field() { jq -c "$1" <<<"$output"; }

@test "check --json is one object with the documented members" {
	run trainrig check --json -N3 --gpus-per-node 8 --train-tp=8 --train-pp=2 --train-global-batch=512 --train-micro-batch=2
	expect_status 1
	[ "$(field '[.schema, .verdict, .findings[0].rule, .findings[0].level, .fixes[:2], .deferred, .env]')" = \
		'[1,"refuse","layout.world","refuse",[["--nodes=2"],["--nodes=4"]],[],{}]' ]
	run trainrig check --json -N4 --gres=gpu:8 --train-tp=8 --train-pp=2
	expect_status 0
	[ "$(field '[.verdict, .env.TRAINRIG_DP, .env.TRAINRIG_GRAD_ACCUM]')" = '["ok","2",null]' ]
	run trainrig check --json $'--train-model=a"\\\xff=1'
	[ "$(field .findings[0].rule)" = '"option.value"' ]
}

@test "what can't be run exits 2, and says why" {
	printf '[site]\nmode = maybe\n' >policy
	while IFS='|' read -r word cause; do
		run trainrig check "$word"
		expect_status 2
		expect_output "$cause"
	done <<-'END'
		--bogus|unknown option '--bogus'
		--train-global-btach=2|the nearest is --train-global-batch
		--train-tp|no value after '--train-tp'
		--nodes=two|--nodes='two'
		--policy=policy|policy:2: mode = 'maybe'
		--policy=absent|absent: No such file
		absent.sh|absent.sh: No such file
		.|is a directory
	END
}

@test "an unknown name gets the nearest, and the known ones" {
	run trainrig check --train-framework=megatorn --train-model=head=8
	expect_status 1
	expect_output "the nearest is 'megatron'; expected "
	expect_output torchtitan
	expect_output "the nearest is 'heads'; expected "
	run trainrig check --train-bogus
	expect_output "--train-global-batch, "
	run trainrig bogus
	expect_output "unknown command 'bogus'; expected check, "
	run trainrig check --train-ignore=bogus
	expect_output "'trainrig explain' lists them all"
}

@test "#SBATCH lines come first, then SBATCH_*, then the command line" {
	printf '%s\n' '#!/bin/sh' '' '#SBATCH -Jnine -N 2 --job-name "a #b" --gres=gpu:2 # -N9' \
		'# #SBATCH -N7' ' #SBATCH -N6' '#SBATCH --train-tp 2' 'true' '#SBATCH -N8' >job.sh
	run trainrig check job.sh
	expect_output "4 ranks, dp 2"
	SBATCH_GRES=gpu:4 run trainrig check job.sh
	expect_output "8 ranks, dp 4"
	SBATCH_GRES=gpu:4 run trainrig check job.sh --gres=gpu:8 --train-tp=1
	expect_output "16 ranks, dp 16"
}

@test "many scripts are judged one by one, and the worst decides the status" {
	printf '#!/bin/sh\n#SBATCH --gpus=8 --train-tp=%s\n' 3 >bad.sh
	printf '#!/bin/sh\n#SBATCH --gpus=8 --train-tp=%s\n' 4 >good.sh
	run trainrig check --json bad.sh good.sh
	expect_status 1
	[ "$(field '[.script, .verdict]' | xargs)" = "[bad.sh,refuse] [good.sh,ok]" ]
}

@test "config files give figures, and faults in them are named" {
	printf '\xef\xbb\xbf{\r\n"model_type": "llama", "num_hidden_layers": 30, "num_attention_heads": 12\r\n}' >config.json
	run trainrig check --train-framework=megatron --train-tp=8 --train-config=config.json --train-model=layers=32 --train-pp=4
	expect_status 1
	expect_output "12 attention heads"
	refute_output "layers"
	printf '{\n"model_type": "llama",\n"b" 2}' >broken.json
	run trainrig check --train-config=broken.json
	expect_status 1
	expect_output "broken.json:3:"
	printf '{\n# DeepSpeed reads this\ntrain_batch_size: 8\n}' >hjson.json
	printf '[training]\nsteps = 9\n' >titan.toml
	for file in hjson.json titan.toml; do
		run trainrig check --train-config=$file
		expect_status 0
		expect_output "[config.invalid]"
	done
	echo '{"train_batch_size": 4, "sequence_parallel_size": 2}' >ds.json
	run trainrig check --gpus=8 --train-config=ds.json
	expect_status 0
	expect_output "[config.unused]"
}

@test "plan lists flags that check accepts" {
	job=(--gpus-per-node=8 --train-framework=megatron --train-global-batch=96
		"--train-model=layers=12,heads=12,experts=4,seq=1024")
	run trainrig plan -N2-3 "${job[@]}" --json
	expect_status 0
	[ "$(field .total)" -gt 100 ]
	[ "$(field '.layouts[] | select(.flags == ["--nodes=2","--train-tp=2","--train-pp=4","--train-micro-batch=1"]) | [.dp, .grad_accum, .idle_percent]')" = "[2,48,6]" ]
	while read -ra flags; do
		trainrig check "${job[@]}" "${flags[@]}" >/dev/null
	done < <(jq -r '.layouts[].flags | join(" ")' <<<"$output" | awk 'NR % 7 == 0')
	run trainrig plan -N3 --gres=gpu:8 --train-tp=16
	expect_status 1
	run trainrig plan --train-tp=2
	expect_status 2
}

@test "explain gives the reason, the frameworks and the way past" {
	run trainrig explain model.layers
	expect_status 0
	expect_output "Refuses for megatron, megatron-bridge, nemo."
	expect_output "uneven_pp=yes"
	run trainrig explain model.layer
	expect_status 2
	expect_output "the nearest is 'model.layers'"
}

@test "the sequence must split among the tp ranks, and a world needs its GPUs" {
	local job=(--gpus=8 --train-tp=4 --train-framework=megatron)
	run trainrig check "${job[@]}" --train-model=seq=1026,sequence_parallel=yes
	expect_output "[model.sequence_parallel]"
	run trainrig check --strict "${job[@]}" --train-model=seq=1028,sequence_parallel=yes
	expect_status 0
	run trainrig check "${job[@]}" --train-world=12
	expect_output "[layout.gpus]"
	run trainrig check --strict "${job[@]}" --train-world=8
	expect_status 0
}

@test "each rule is named in a test" {
	local rule untested=()
	for rule in $(trainrig explain | cut -d' ' -f1); do
		grep -rqwF "$rule" "$top/tests" || untested+=("$rule")
	done
	[ ${#untested[@]} = 0 ] || fail_with "no test names ${untested[*]}"
}

@test "the rule reference, the manual and the sample policy keep up with the tables" {
	trainrig explain --markdown | diff - "$top/docs/rules.md"
	for option in $(trainrig check --help | grep -oE -- '--train-[a-z-]+[a-z]' | sort -u); do
		grep -q -- "\`$option" "$top"/docs/{checking,running,layout,allocator,tma}.md || fail_with "$option is not in the manual"
	done
	sed -E 's/^#([a-z_]+ =|\[)/\1/' "$top/etc/trainrig.conf" >policy
	trainrig check --policy=policy
}

@test "the plugin exports only SPANK's symbols, and links only libc and iniparser" {
	plugin=$TRAINRIG_PREFIX/lib/slurm/spank_trainrig.so
	run nm -D --defined-only "$plugin"
	expect_output slurm_spank_init
	[ -z "$(grep -vE ' (plugin_(name|type|version)|spank_plugin_version|slurm_spank_[a-z_]+)$' <<<"$output" || true)" ]
	[ "$(readelf -d "$plugin" | sed -n 's/.*NEEDED.*\[\(lib[a-z]*\).*/\1/p' | grep -vx libdl | sort | xargs)" = "libc libiniparser" ]
}

@test "a valid config that does not fit in memory is not called invalid" {
	python3 -c 'print("{\"n_head\": 8, \"x\": [" + "{}," * 340000 + "{}]}")' >"$BATS_TEST_TMPDIR/large.json"
	run bash -c 'ulimit -v 200000; trainrig check --train-config="$0"' "$BATS_TEST_TMPDIR/large.json"
	expect_status 0
	expect_output "[config.missing]"
}
