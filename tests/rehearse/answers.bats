#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The three answers, for scripts and for programs that need no PyTorch.
# shellcheck disable=SC2016,SC2154  # the scripts are text, and common.bash sets variables
bats_require_minimum_version 1.5.0
load common

setup() {
	enter_work
	make_venv
	printf '%s\n' 'import argparse' 'p = argparse.ArgumentParser()' 'p.add_argument("--size", type=int)' \
		'assert p.parse_args().size != 3, "3 is too few"' >train.py
}
teardown() { leave_work; }

# answer LINE...: the same as rehearse, in the environment, without the job's output.
answer() {
	write_job '. env/bin/activate' "$@"
	run user trainrig rehearse job.sh
}

would_fail() { expect_status 1 && expect_output "trainrig: would fail: $1" && expect_output "[rehearse.failed]"; }
unsure() { expect_status 0 && expect_output "$1" && expect_output "[rehearse.unsure]" && expect_output "can't tell"; }
ends_well() { expect_status 0 && [[ $output == "trainrig: reached the end of the script, in "*" s" ]]; }

@test "a flag, a check, a module, a file and a program that would kill the job are proven" {
	answer 'python train.py --size 4'
	ends_well
	answer 'python train.py --sise 4'
	[ "$output" = "trainrig: would fail: job.sh:4: train.py: unrecognized arguments: --sise 4 [rehearse.failed]" ]
	answer 'srun python train.py --size 3' 'echo done'
	would_fail "job.sh:4: train.py:4: AssertionError: 3 is too few"
	answer 'export PYTHONPATH=$PWD:$PYTHONPATH' 'python -I -c "import absent"'
	would_fail "job.sh:5: ModuleNotFoundError: No module named 'absent'"
	answer 'python -c "open(\"rows\")"'
	would_fail "job.sh:4: FileNotFoundError"
	answer "trap 'rm -f lock' EXIT" 'main() {' 'python train.py --size 3' '}' 'main'
	would_fail "job.sh:6: train.py:4: "
	answer 'python train.py --size 3' 'status=$?' 'echo done' 'exit $status'
	would_fail "job.sh:4: train.py:4: "
	answer 'python trian.py'
	would_fail "job.sh:4: python can't open $WORK/trian.py"
	answer 'python -m absent.train'
	would_fail "job.sh:4: python -m: "
	answer 'torchrun train.py'
	would_fail "job.sh:4: torchrun: command not found"
	answer './train.py'
	would_fail "job.sh:4: ./train.py: Permission denied"
	answer 'if true; then' 'done'
	would_fail "job.sh:5: syntax error near unexpected token"
}

@test "a death after a guess is shown with its doubt, and refuses nothing" {
	answer 'python train.py --size $LOCAL_SIZE'
	unsure 'expected one argument (no proof: $LOCAL_SIZE is unset here)'
	answer 'python train.py --size "$(stat -f -c %T .)"'
	unsure "'stat' may print something else on a node"
	answer 'if [ -d /only-on-nodes ]; then size=4; else size=x; fi' 'python train.py --size $size'
	unsure "at line 4, /only-on-nodes is not here"
	answer 'cp /only-on-nodes/absent.py . | cat' 'python -c "import absent"'
	unsure "failed"
	answer 'python -c "open(\"/only-on-nodes/rows\")"'
	unsure "a node may have that file"
	answer 'python -c "import os; assert os.cpu_count() > 9999"'
	unsure "os.cpu_count()"
	answer '/usr/bin/python3 -c "import absent"'
	unsure "a node has its own copy of this Python"
	answer 'python train.py --sise 4 || true'
	unsure "the script went on"
	answer 'set -e' 'site-tool --pause'
	unsure "site-tool: command not found (no proof: a node may have it)"
	answer 'echo "no licence" >&2' 'exit 3'
	unsure "job.sh:5: the script exited with status 3 after: no licence"
	run user trainrig rehearse --strict job.sh
	expect_status 1
}

@test "what a program finds only on a node proves nothing, and the same in its own directory does" {
	ln -s /only-on-nodes linked
	mkdir plain
	while IFS='|' read -r code doubtful proven; do
		echo "import glob, os, pathlib, resource, shutil, subprocess, sys; $code" >probe.py
		answer "python probe.py $doubtful"
		unsure "probe.py:1: "
		[ -n "$proven" ] || continue
		answer "python probe.py $proven"
		would_fail "job.sh:4: probe.py:1: "
	done <<-'END'
		open(sys.argv[1][1:] + "/rows")|:linked|:plain
		assert os.path.isdir(sys.argv[1][1:] + "/rows")|:linked|:plain
		assert pathlib.Path(sys.argv[1][1:], "rows").exists()|:/only-on-nodes|:plain
		assert glob.glob(sys.argv[1][1:] + "/*")|:/only-on-nodes|:plain
		sys.path.append(sys.argv[1][1:]); import absent|:/only-on-nodes|:absent
		os.chdir(sys.argv[1][1:]); import absent|:/tmp|:plain
		assert os.getenv(sys.argv[1])|SLURM_TMPDIR|RUN_NAME
		assert os.system(sys.argv[1]) == 0|site-tool|'python -c 1; false'
		subprocess.run(["site-tool"])||
		assert shutil.disk_usage("/tmp").free < 0||
		assert resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == 7||
	END
	answer 'PATH=/only-on-nodes/bin:$PATH' 'torchrun train.py'
	unsure "/only-on-nodes/bin is not here"
	answer 'PATH=$PWD/absent/bin:$PATH' 'torchrun train.py'
	would_fail "job.sh:5: torchrun: command not found"
}

@test "a guess that can't have caused the death leaves it proven" {
	answer 'echo "on $LOCAL_SIZE"' 'size=${SIZE:-4}' "awk '{ print \$NF }' job.sh" '[ -f last.pt ] && size=8' \
		'python train.py --sise $size'
	would_fail "job.sh:8: "
	answer 'cp /only-on-nodes/rows .' 'python train.py --sise 4'
	would_fail "job.sh:5: "
	for name in is_port_in_use ask_server; do
		printf '%s\n' 'import socket' "def $name(): socket.socket().connect_ex(('localhost', 29500))" \
			"$name(); assert False" >probe.py
		answer 'python probe.py'
		if [ $name = ask_server ]; then unsure "connects to port 29500"; else would_fail "job.sh:4: "; fi
	done
	answer 'site-tool --pause' 'srun python train.py --sise 4' 'site-tool --resume'
	would_fail "job.sh:5: train.py: unrecognized"
}

@test "Hydra's missing config is proven, though other errors of the system are not" {
	printf '%s\n' 'import sys' 'raise type(sys.argv[1], (OSError,), {})("no experiment/exmaple")' >train.py
	answer 'python train.py MissingConfigException'
	would_fail "job.sh:4: train.py:2: MissingConfigException: no experiment/exmaple"
	answer 'python train.py ConfigLoadError'
	unsure "a node's system may answer otherwise"
}

@test "tyro's complaint is taken from its box" {
	mkdir tyro
	cat >tyro/__init__.py <<-'END'
		import sys
		def cli(title, line):
		    print(f"╭─ \x1b[1m{title}\x1b[0m ──╮\n│ {line}   │\n╰──╯", file=sys.stderr)
		    sys.exit(2)
	END
	echo 'import os, sys, tyro; os.cpu_count(); tyro.cli(*sys.argv[1:])' >train.py
	answer 'python train.py "Unrecognized options" "Unrecognized options: --sise"'
	would_fail "job.sh:4: train.py: Unrecognized options: --sise ["
	answer 'python train.py "Value error" "too few workers"'
	unsure "train.py: Value error: too few workers (no proof: "
}

@test "a failed source, cd or module, and a missing command, are warned of" {
	answer 'source absent.sh' 'cd absent' 'module load cuda' 'absent-tool' 'true'
	expect_status 0
	expect_count 4 "[rehearse.command]"
	expect_output "job.sh:6: module: command not found"
	echo '[ -n "" ] && echo never' >settings.sh
	answer 'source settings.sh' 'cd env' 'grep -q absent pyvenv.cfg' 'true'
	ends_well
}

@test "the watch changes nothing that a script can see" {
	cat >job.sh <<-'END'
		#!/bin/bash -eu
		trap 'echo "exit $?"' EXIT
		[[ gpu:4 =~ :([0-9]+) ]]; : last word
		echo "$_ ${BASH_REMATCH[1]} $# $2"
		false || echo "status $?"
		true | false | true; echo "${PIPESTATUS[*]} at $LINENO"
		f() { local x=$(echo "it's $1"); echo "$x"; return 3; }
		f '$y' || echo "f $?"
		set -C; IFS=,; bash -c 'echo "$0 $1"' a b
		cat <<EOF
		$(echo here) document
		EOF
	END
	user trainrig rehearse --verbose job.sh one "two words" 2>rehearsed
	bash -eu job.sh one "two words" | diff - rehearsed
}

@test "a script that the job calls is watched, also under a login shell, and keeps its BASH_ENV" {
	echo 'FROM_ENV=4' >bash_env
	echo 'env/bin/python train.py --size $FROM_ENV $EXTRA' >inner.sh
	printf '%s\n' '#!/bin/bash -l' 'export BASH_ENV=$PWD/bash_env EXTRA=$1' 'bash inner.sh' >job.sh
	run user trainrig rehearse job.sh ""
	ends_well
	run user trainrig rehearse job.sh -- --sise
	would_fail "job.sh:3: train.py: unrecognized"
	echo 'env/bin/python train.py --size $NOT_SET' >inner.sh
	run user trainrig rehearse job.sh ""
	unsure '$NOT_SET is unset here'
}

@test "what can't be rehearsed stops it, with a note" {
	while IFS='|' read -r command message; do
		answer "$command" 'python train.py --sise 4'
		expect_status 0
		expect_output "$message"
		expect_output "[rehearse.stopped]"
	done <<-'END'
		srun --container-image=mine python train.py|only a node can start srun's container
		srun --multi-prog ranks.conf|srun '--multi-prog' can't be rehearsed
		curl --version|curl can't be rehearsed
		python -c 'import socket; socket.getaddrinfo("hub.invalid", 443)'|wants the network, for hub.invalid
		until [ -e ready ]; do sleep 60; done|keeps sleeping
	END
	printf '%s\n' '#!/bin/bash' '#SBATCH -N1' '#SBATCH hetjob' '#SBATCH -N1' 'true' >job.sh
	run user trainrig rehearse job.sh
	expect_output "a heterogeneous job can't be rehearsed"
}

@test "a lone sleep is cut short, and a watchdog's is not" {
	rehearse 'sleep 1h' '(sleep 1h; echo barked) &' 'sleep 1' 'echo done'
	expect_line "done"
	refute_output barked
}

@test "JSON has the outcome beside check's members, and a terminal gets progress" {
	write_job 'sleep 0.9' 'env/bin/python train.py --size 3'
	run -1 user trainrig rehearse --json job.sh
	[ "$(jq -c '[.verdict, .script, (.rehearsal | .outcome, .file, .line, .seconds > 0)]' <<<"$output")" = \
		'["refuse","job.sh","failed","train.py",4,true]' ]
	run user script -qc 'trainrig rehearse job.sh' /dev/null </dev/null
	expect_output "rehearsing, "
}

@test "bad input and a site's denial run nothing, and its mode hides no answer" {
	write_job 'env/bin/python train.py --size 3'
	printf '[site]\nrehearse = deny\n' >deny
	printf '[site]\nmode = off\n' >off
	echo true >bare.sh
	while IFS='|' read -r words status_wanted message; do
		# shellcheck disable=SC2086
		run user trainrig rehearse $words
		expect_status "$status_wanted"
		expect_output "$message"
	done <<-'END'
		|2|either a script or --wrap
		absent.sh|2|absent.sh: No such file
		bare.sh|2|doesn't start with #!
		--timeout=0 job.sh|2|cannot be 0
		--policy=deny job.sh|2|rehearse = deny
		--policy=off job.sh|1|would fail: AssertionError: 3 is too few
	END
}

@test "scontrol expands and folds lists of nodes" {
	rehearse "scontrol show hostnames 'r[1-2]n[08-09],login,g[9-10,12]' | paste -sd ' '" \
		'scontrol show hostlist g8,g9,g10,g12,login,n01'
	expect_line "r1n08 r1n09 r2n08 r2n09 login g9 g10 g12"
	expect_line "g[8-10,12],login,n01"
}
