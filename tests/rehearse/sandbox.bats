#!/usr/bin/env bats
# SPDX-License-Identifier: Apache-2.0
# The sandbox leaves no trace. Each test aims only at files and servers that it has made itself.
# shellcheck disable=SC1003,SC2016,SC2154  # the scripts are text, and common.bash sets variables
bats_require_minimum_version 1.5.0
load common

setup() { enter_work; }
teardown() {
	[ -z "${server:-}" ] || kill "$server"
	leave_work
}

snapshot() { find "$1" -printf '%p %m %s %T@\n' -type f -exec cksum {} + | sort; }

eventually() {
	for _ in {1..300}; do
		! "$@" || return 0
		sleep 0.1
	done
	return 1
}

is_running() { pgrep -f "^$WORK/daemon" >/dev/null; }
has_ended() { ! is_running; }

@test "the view answers as a real file system does, over seeded random operations" {
	cp "$BATS_TEST_DIRNAME/operations.py" .
	for seed in 1 2 3 4 5 6 7 8; do
		user sh -c "mkdir $seed && python3 operations.py $seed $seed fill"
		before=$(snapshot $seed)
		write_job "python3 operations.py $seed $seed 400"
		user trainrig rehearse --verbose job.sh 2>rehearsed
		[ "$(snapshot $seed)" = "$before" ]
		user python3 operations.py $seed $seed 400 | diff - rehearsed
		[ "$(snapshot $seed)" != "$before" ]
	done
}

@test "rm -rf, an overwritten checkpoint and a new mode are seen inside, and not outside" {
	user sh -c 'mkdir -p run/data && echo weights >run/model.pt && echo rows >run/data/rows'
	before=$(snapshot run)
	rehearse 'set -e' 'echo new >run/model.pt' 'echo more >>run/model.pt' 'cat run/model.pt' \
		'chmod 700 run' 'touch -d 2001-01-01 run/data/rows' 'rm -rf run' '[ ! -e run ]'
	expect_output $'new\nmore\n'
	expect_output "reached the end of the script"
	[ "$(snapshot run)" = "$before" ]
}

@test "a write to /dev/stdout or to an inherited descriptor reaches no file" {
	user sh -c 'echo kept | tee log >other'
	write_job 'echo lost >/dev/stdout' 'echo lost >/dev/stderr' 'echo lost >&7' 'true'
	user sh -c 'trainrig rehearse job.sh >>log 2>>log 7>>other'
	[ "$(head -n 1 log) $(cat other)" = "kept kept" ]
	run -1 grep lost log
}

@test "pip installs a package that the job then imports, and that is gone afterwards" {
	user python3 -m venv --without-pip env
	echo /usr/share/python-wheels/pip-*.whl >"$(echo env/lib/*/site-packages)/pip.pth"
	mkdir -p wheel/mine-1.dist-info
	echo 'print("mine is here")' >wheel/mine.py
	printf 'Metadata-Version: 2.1\nName: mine\nVersion: 1\n' >wheel/mine-1.dist-info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' >wheel/mine-1.dist-info/WHEEL
	: >wheel/mine-1.dist-info/RECORD
	(cd wheel && python3 -m zipfile -c ../mine-1-py3-none-any.whl ./*)
	before=$(snapshot env)
	rehearse 'set -e' '. env/bin/activate' 'python -m pip install -q --no-index mine-1-py3-none-any.whl' 'python -c "import mine"'
	expect_line "mine is here"
	[ "$(snapshot env)" = "$before" ]
}

@test "permissions are the real ones, and there is no capability" {
	[ "$(id -u)" = 0 ] || skip "needs root, to make another user's files"
	mkdir -m 755 theirs && mkdir -m 711 hidden && mkdir -m 1777 sticky && mkdir -m 770 group
	chgrp daemon group
	touch theirs/file hidden/file sticky/file secret && chmod 600 secret
	write_job 'for try in "touch theirs/new" "rm -f theirs/file" "chmod 777 theirs/file" "cat secret" "ls hidden" \' \
		'"cat hidden/file" "rm -f sticky/file" "touch sticky/new" "touch group/new" "truncate -s 1 theirs/file"; do' \
		'$try >/dev/null 2>&1; echo "$try: $?"; done; grep CapEff /proc/self/status'
	user trainrig rehearse --verbose job.sh 2>rehearsed
	user bash job.sh | diff - rehearsed
	[ "$(grep -c ': 0$' rehearsed)" = 3 ]
	write_job 'grep CapEff /proc/self/status' 'grep " /proc " /proc/self/mounts'
	run trainrig rehearse --verbose job.sh
	expect_output $'CapEff:\t0000000000000000'
	expect_output "/proc proc ro,"
}

@test "a server's socket, port and FIFO can be reached outside, and not inside" {
	cat >server.py <<-'END'
		import os, socket, time
		unix, tcp = socket.socket(socket.AF_UNIX), socket.create_server(("127.0.0.1", 0))
		unix.bind("socket"); unix.listen(); os.mkfifo("fifo"); fifo = os.open("fifo", os.O_RDWR)
		open("port", "w").write(str(tcp.getsockname()[1])); time.sleep(600)
	END
	cat >client.py <<-'END'
		import os, socket
		print(socket.socket(socket.AF_UNIX).connect_ex("socket") == 0, end=" ")
		print(socket.socket().connect_ex(("127.0.0.1", int(open("port").read()))) == 0, end=" ")
		try: print(os.open("fifo", os.O_WRONLY | os.O_NONBLOCK) > 0)
		except OSError: print(False)
	END
	"${as_user[@]}" /usr/bin/python3 server.py 3>&- &
	server=$!
	eventually test -s port
	[ "$(user python3 client.py)" = "True True True" ]
	rehearse 'python3 client.py' 'tail -n +3 /proc/net/dev | grep -v "lo:" | wc -l' 'echo /dev/nvidia*'
	expect_line "False False False"
	expect_line '/dev/nvidia*'
}

@test "a daemon ends with the rehearsal, also after Ctrl-C or SIGKILL" {
	cp /usr/bin/tail daemon
	rehearse "setsid nohup $WORK/daemon -f /dev/null >/dev/null 2>&1 &" 'sleep 0.2'
	expect_output "reached the end"
	eventually has_ended
	write_job "setsid $WORK/daemon -f /dev/null &" 'wait'
	for victim in INT KILL sandbox; do
		"${as_user[@]}" env --default-signal=INT trainrig rehearse job.sh 3>&- &
		pid=$!
		eventually is_running
		if [ $victim = sandbox ]; then kill -KILL "$(pgrep -P $pid)"; else kill -$victim $pid; fi
		run -0 eventually has_ended
		status=0
		wait $pid || status=$?
		[ $status != 0 ]
	done
}

@test "a mount that arrives late is seen, and is not written" {
	[ "$(id -u)" = 0 ] || skip "needs root, to mount"
	cp /usr/bin/tail daemon
	mkdir -m 755 auto signs
	write_job "$WORK/daemon -f /dev/null &" 'for ((i = 0; i < 3000; i++)); do [ ! -e signs/$i ] || break; sleep 0.1; done' \
		'cat auto/file' 'echo changed >auto/file' 'cat auto/file'
	export WORK
	export -f eventually is_running
	run unshare --mount bash -c 'mount --make-rshared /; "$@" & eventually is_running
		mount -t tmpfs none auto && echo real >auto/file && chmod 666 auto/file
		touch signs/{0..2999}; wait; cat auto/file' bash "${as_user[@]}" trainrig rehearse --verbose job.sh
	[ "${lines[0]} ${lines[1]} ${lines[-1]}" = "real changed real" ]
}

@test "time, memory, processes and writes are capped, and each limit means can't tell" {
	printf '[site]\nrehearse_memory = 100M\n' >policy
	while IFS='|' read -r option command message; do
		write_job "$command"
		run user trainrig rehearse "$option" job.sh
		expect_status 0
		expect_output "$message [rehearse.stopped]"
		expect_line "trainrig: can't tell whether the job would start"
	done <<-'END'
		--timeout=1s|yes|the rehearsal's 1 s have run out
		--policy=policy|python3 -c 'import time; x = b"x" * 2**28; time.sleep(99)'|100 MiB of memory that a rehearsal has
		--timeout=9m|python3 -c 'import _thread as t, time; [t.start_new_thread(time.sleep, (99,)) for _ in range(2100)]; time.sleep(99)'|2048 processes and threads
		--timeout=9m|dd if=/dev/zero of=big bs=1M count=1100|1 GiB that a rehearsal holds
	END
	[ ! -e big ]
}

@test "a machine that lacks a part runs nothing, and rehearse and doctor say which" {
	write_job 'touch ran'
	echo "ClusterName=none" >slurm.conf
	while IFS='|' read -r fault message; do
		run unshare --map-root-user --mount sh -c "$fault"' && exec trainrig rehearse job.sh'
		expect_status 2
		expect_output "nothing was rehearsed: $message"
		run unshare --map-root-user --mount sh -c "$fault"' && SLURM_CONF=$PWD/slurm.conf trainrig doctor'
		expect_output "warning  no job can be rehearsed here: $message"
	done <<-'END'
		echo 0 >/proc/sys/user/max_net_namespaces|cannot make user, mount, process and network namespaces
		mount --bind /dev/null /dev/fuse|cannot mount a FUSE file system
	END
	[ ! -e ran ]
	run user SLURM_CONF="$PWD/slurm.conf" trainrig doctor
	expect_output "ok       jobs can be rehearsed here [rehearse.sandbox]"
}
