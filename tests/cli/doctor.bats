# SPDX-License-Identifier: Apache-2.0
# Each test breaks one thing in a healthy installation. No daemon runs.
bats_require_minimum_version 1.5.0
load ../common
load ../fakes/fakes

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	chmod o+x . "$BATS_RUN_TMPDIR"
	export SLURM_CONF=$PWD/slurm.conf
	plugin=$TRAINRIG_PREFIX/lib/slurm/spank_trainrig.so
	printf '%s\n' ClusterName=ward SlurmctldHost=localhost PrologFlags=Alloc BatchStartTimeout=300 >slurm.conf
	mkdir stack.d
	echo 'include stack.d/*.conf # the usual' >plugstack.conf
	list required "$plugin"
	# Any library that loads will do for a driver.
	install -m 622 /dev/null log
	printf '%s\n' '[site]' "log = $PWD/log" 'cuda_library = libm.so.6' 'nvml_library = libm.so.6' \
		'nccl_library = libm.so.6' >trainrig.conf
}

list() { echo "$1 $2 policy=$PWD/trainrig.conf" >stack.d/trainrig.conf; }

# finds STATUS CHECK MESSAGE MEND: that is the only complaint. The last two are patterns.
finds() {
	run trainrig doctor --json
	[ "$status" = "$([ "$1" = fault ] && echo 1 || echo 0)" ]
	local complaint
	complaint=$(jq -r '.checks[] | select(.status != "ok" and (.message | contains("/dev/log") | not)) | join("|")' <<<"$output")
	echo "$complaint"
	[ "$(wc -l <<<"$complaint")" = 1 ]
	[[ $complaint = "$2|$1|"*$3*"|"*$4* ]]
}

is_healthy() {
	run -0 trainrig doctor --json
	jq -e '.status == "ok"' <<<"$output"
}

other_plugin() { # other_plugin FILE NAME VERSION
	cc -shared -fPIC -xc -o "$1" - <<-END
		#include <slurm/spank.h>
		const char plugin_name[] = "$2", plugin_type[] = "spank";
		const unsigned plugin_version = $3;
		int slurm_spank_init(spank_t spank, int count, char **arguments) { return 0; }
	END
}

@test "a healthy installation passes, and shows the policy's hash" {
	is_healthy
	run -0 env -u SLURM_CONF trainrig doctor --slurm-conf=slurm.conf
	[[ $output = *"stack.d/trainrig.conf:1 lists trainrig"*"sbatch offers"*"mode = enforce, hash "* ]]
}

@test "a plugin built for another Slurm release" {
	other_plugin spank_trainrig.so trainrig 'SLURM_VERSION_NUM(21, 8, 3)'
	list required "$PWD/spank_trainrig.so"
	release=$(sinfo --version | grep -oE '[0-9]{2}\.[0-9]{2}' | head -n 1)
	finds fault plugin.release "built for Slurm 21.08*this Slurm $release" "headers of Slurm $release"
}

@test "a plugin that is missing, cut short or writable" {
	list required "$PWD/spank_trainrig.so"
	finds fault plugin.file "No such file" "install trainrig"
	head -c 5000 "$plugin" >spank_trainrig.so
	finds fault plugin.file "not a SPANK plugin" "install trainrig"
	cp "$plugin" spank_trainrig.so
	is_healthy
	chmod o+w spank_trainrig.so
	finds fault plugin.file "users can replace" root
}

@test "a stack that Slurm cannot load for another reason" {
	echo "required $PWD/gone.so" >stack.d/other.conf
	finds fault plugin.loads "does not offer" "sbatch --help"
}

@test "a missing plugstack line, and its cure" {
	sed -i 's/^/#/' stack.d/trainrig.conf
	run -1 trainrig doctor
	[[ $output = *"does not list trainrig"*"to fix: ln -s"* ]]
	cure=$(grep -o 'ln -s [^,]*' <<<"$output")
	rm stack.d/trainrig.conf
	$cure
	run -0 trainrig doctor
	rm plugstack.conf
	run -1 trainrig doctor
	[[ $output = *"to fix: add 'include $TRAINRIG_PREFIX/"* ]]
}

@test "an optional, repeated or mistyped plugstack line" {
	list optional "$plugin"
	finds fault plugstack.required "trainrig.conf:1 says 'optional'" "'required'"
	list required "$plugin polcy=x"
	finds fault plugstack.arguments "'polcy=x'" "policy="
	list required "$plugin"
	echo "required $plugin" >>plugstack.conf
	finds fault plugstack.listed "2 times" "keep one"
}

@test "pyxis must come first" {
	other_plugin spank_pyxis.so pyxis SLURM_VERSION_NUMBER
	echo "required $PWD/spank_pyxis.so" >stack.d/pyxis.conf
	is_healthy
	mv stack.d/pyxis.conf stack.d/z.conf
	finds fault plugstack.order "z.conf:1" "after pyxis"
}

@test "a broken, missing, writable or private policy" {
	cp trainrig.conf good
	echo 'mdoe = warn' >>trainrig.conf
	run -1 trainrig doctor
	[[ $output = *"fault "*"trainrig.conf:6: unknown key 'mdoe'"*"[policy.valid]"* ]]
	rm trainrig.conf
	run -1 trainrig doctor
	[[ $output = *"trainrig.conf: No such file"*"[policy.valid]"* ]]
	install -m 666 good trainrig.conf
	run -1 trainrig doctor
	[[ $output = *"writable by users"*"chmod go-w"* && $output != *libm* ]]
	chmod 640 trainrig.conf
	finds warning policy.access "not all users can read" "chmod o+r"
}

@test "RunInJob skips the check, unless Prolog= runs it" {
	sed -i 's/=Alloc/=RunInJob/' slurm.conf
	run -1 trainrig doctor
	[[ $output = *"[prolog.skipped]"*"add Prolog=$TRAINRIG_PREFIX/libexec/trainrig/prolog"* ]]
	mkdir prolog.d
	ln -s "$TRAINRIG_PREFIX/libexec/trainrig/prolog" prolog.d/50-gpus
	echo "Prolog=$PWD/prolog.d/*" >>slurm.conf
	run trainrig doctor
	[[ $output = *"[prolog.deadline]"* && $output != *"[prolog.skipped]"* ]]
}

@test "PrologFlags that delay the check, which matter only if there is one" {
	sed -i 's/=Alloc/=Alloc,NoHold/' slurm.conf
	finds warning prolog.delayed NoHold Alloc
	sed -i 's/NoHold/Serial/' slurm.conf
	finds warning prolog.delayed Serial Serial
	sed -i '/PrologFlags/d' slurm.conf
	finds warning prolog.delayed "without PrologFlags=Alloc" "add Alloc"
	echo 'gpu_check = off' >>trainrig.conf
	is_healthy
}

@test "a deadline longer than Slurm's, in any scope and through Include" {
	echo 'include more-%c.conf' >>slurm.conf
	echo 'prologepilogtimeout = "60" # seconds' >more-ward.conf
	is_healthy
	printf '%s\n' '[scope big]' 'min_gpus = 64' 'gpu_check = nccl' >>trainrig.conf
	finds fault prolog.deadline "135 s*PrologEpilogTimeout=60" "above 135"
}

@test "a GPU check that may outlast BatchStartTimeout" {
	sed -i /BatchStartTimeout/d slurm.conf
	finds warning prolog.batch_start "15 s*BatchStartTimeout=10" "above 15"
	echo 'gpu_timeout = 9s' >>trainrig.conf
	is_healthy
}

@test "GPUs without persistence mode" {
	fakes_install "$PWD/fakes"
	fakes_policy "log = off" >trainrig.conf
	is_healthy
	fakes_play {2,5}.open_ms=1
	finds warning driver.persistence "off on 2 GPUs" nvidia-persistenced
}

@test "a driver library that is missing, or crashes whoever loads it" {
	echo "gpu_check = active" >>trainrig.conf
	sed -i "s|^cuda_library.*|cuda_library = $PWD/libcuda.so.1|" trainrig.conf
	finds fault driver.library "libcuda.so.1: cannot open" cuda_library
	cc -shared -fPIC -xc -o libcuda.so.1 - <<<'__attribute__((constructor)) void f(void) { __builtin_trap(); }'
	finds fault driver.library "loading it*signal" cuda_library
}

@test "Slurm's own files must be readable" {
	echo 'include plugstack.conf' >>plugstack.conf
	run -2 trainrig doctor
	[[ $output = *"include each other"* ]]
	run -2 trainrig doctor --slurm-conf=/no/slurm.conf
	[[ $output = *"/no/slurm.conf: No such file"* ]]
}

@test "a log that users can read, or can't append to" {
	chmod 666 log
	finds warning log.writable "can read each other's records" "mode 622*chattr +a"
	chmod 600 log
	finds fault log.writable "not all users can write" "mode 622"
}
