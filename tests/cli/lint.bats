# SPDX-License-Identifier: Apache-2.0
bats_require_minimum_version 1.5.0
load ../common

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir -p src/utils src/.git
	printf '%s\n' 'import torch' '    x = x.cuda()' 'init("nccl")' >src/train.py
	printf '%s\n' "DEVICE = 'cuda'" 'to(f"cuda:{rank}")' >src/utils/device.py
	echo 'barracuda = "cudas"' >src/clean.py
	echo 'x.cuda()' | tee src/notes.txt >src/.git/hook.py
	touch src/__init__.py
}

@test "lint prints every hit as path:line:, in order" {
	run -1 --separate-stderr trainrig lint src/
	[ "$output" = "src/train.py:2: x = x.cuda()
src/train.py:3: init(\"nccl\")
src/utils/device.py:1: DEVICE = 'cuda'
src/utils/device.py:2: to(f\"cuda:{rank}\")" ]
	[ "${stderr:?}" = "trainrig: 4 lines in 2 of 4 files" ]
}

@test "lint skips allowed files and directories, and is silent when all is well" {
	run -1 --separate-stderr trainrig lint --allow=utils/ src
	[ "${#lines[@]}" = 2 ]
	run -0 trainrig lint src --allow=utils/device.py --allow train
	[ -z "$output" ]
}

@test "lint takes other keywords, a pattern and other endings" {
	printf '%s\n' 'cuInit(0);' 'docuMent();' 'x.cuda' 'hipFree(p);' >src/gpu.c
	run -1 --separate-stderr trainrig lint --ending=.c --ending=.txt --keyword=hipFree \
		--pattern='\<cu[A-Z]' src
	[ "$output" = $'src/gpu.c:1: cuInit(0);\nsrc/gpu.c:4: hipFree(p);' ]
}

@test "lint reads a named file whatever its ending" {
	run -1 --separate-stderr trainrig lint src/clean.py src/notes.txt
	[ "$output" = "src/notes.txt:1: x.cuda()" ]
}

@test "lint counts lines under any line ending, and prints one short, safe line" {
	printf 'a\r\nb\rc\n\e[2J \xe9.cuda' >odd.py
	printf '%0500d.cuda%0500d\n' 0 0 >long.py
	run -1 --separate-stderr trainrig lint odd.py long.py
	[ "${lines[0]}" = 'odd.py:4: \x1b[2J \xe9.cuda' ]
	[[ ${lines[1]} =~ ^long.py:1:\ \.\.\.0{80}\.cuda0{80}\.\.\.$ ]]
}

@test "lint reads links to files, and passes over loops, dead links and pipes" {
	mkdir links
	ln -s ../src/train.py links/file.py
	ln -s . links/loop.py
	ln -s missing links/dead.py
	mkfifo links/pipe.py
	run -1 --separate-stderr timeout 60 trainrig lint links
	[ "${stderr:?}" = "trainrig: 2 lines in 1 of 1 file" ]
}

@test "lint names what it can't read, and goes on" {
	printf 'x\0.\0c\0u\0d\0a\0' >src/a_wide.py
	run -2 trainrig lint missing src
	[[ ${lines[0]} == "trainrig: missing: No such file"* ]]
	[[ ${lines[1]} == "trainrig: src/a_wide.py: "*UTF-16* ]]
	[[ ${lines[2]} == src/train.py:2:* ]]
}

@test "lint says when it read nothing" {
	run -0 trainrig lint --ending=.rs src
	[[ $output == *"no file was read"* ]]
}

@test "lint rejects bad usage" {
	run -2 trainrig lint
	[[ $output == *"no directory"* ]]
	run -2 trainrig lint --allow= src
	[[ $output == *"--allow is empty"* ]]
	run -2 trainrig lint --pattern='(' src
	[[ $output == *"--pattern='(':"* ]]
	run -2 trainrig lint --pattern=a --pattern=b src
	[[ $output == *twice* ]]
	run -2 trainrig lint --bogus src
	[[ $output == *"unknown option '--bogus'"* ]]
	run -0 trainrig lint --help
	[[ $output == *--keyword* ]]
}
