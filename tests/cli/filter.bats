# SPDX-License-Identifier: Apache-2.0
# The controller's filter in a plain Lua. tests/cluster/filter.bats has it in slurmctld.
bats_require_minimum_version 1.5.0
load ../common

setup() {
	module=$(echo "$TRAINRIG_PREFIX"/lib/trainrig/lua/*/trainrig.so)
	lua=lua$(basename "${module%/*}")
	cd "$BATS_TEST_TMPDIR" || return
	printf '%s\n' '[site]' "log = $PWD/log" '[scope big]' 'min_gpus = 16' 'users = root' >policy
}

controller() {
	"$lua" "${top:?}/tests/mock/controller.lua" "$TRAINRIG_PREFIX/share/trainrig/filter.lua" \
		"$PWD/policy" "$1"
}

@test "30,000 jobs leak nothing and start no process" {
	controller endure
	[ ! -e log ]
}

@test "an internal error is logged and accepts the job" {
	controller misuse
}

@test "the module exports one symbol, and brings only iniparser into slurmctld" {
	[ "$(nm -D --defined-only "$module" | cut -d' ' -f3)" = luaopen_trainrig ]
	run -1 grep -vE 'libc\.so|libiniparser|ld-linux' <(objdump -p "$module" | grep NEEDED)
}
