# SPDX-License-Identifier: Apache-2.0
# Simulated GPUs, for tests, benchmarks and the demo. machine.h describes the settings.

# fakes_install DIR: copies the fake libraries from $TRAINRIG_BUILD to where any user can load them.
fakes_install() {
	fakes=$1
	mkdir -p "$fakes"
	cp "$TRAINRIG_BUILD"/tests/fakes/.libs/lib*.so "$fakes"
	fakes_play
}

# fakes_play [SETTING]...: a new machine, of eight healthy H100s unless the settings say otherwise.
fakes_play() {
	rm -rf "$fakes"/once.* "$fakes/release" "$fakes/state"
	: >"$fakes/calls"
	chmod 666 "$fakes/calls"
	fakes_change "$@"
}

# fakes_change [SETTING]...: the same machine later, with what trainrig has remembered about it.
fakes_change() {
	printf '%s\n' "$@" >"$fakes/machine"
}

# fakes_policy [LINE]...: prints a policy that loads the fakes. A LINE replaces one with its key.
fakes_policy() {
	echo '[site]'
	printf '%s\n' "$@" "cuda_library = $fakes/libcuda.so" "nvml_library = $fakes/libnvidia-ml.so" \
		"nccl_library = $fakes/libnccl.so" "state_dir = $fakes/state" | awk -F ' *=' '!seen[$1]++'
}

# fakes_called FUNCTION: the GPUs that it was called for, in order and with commas.
fakes_called() {
	awk -v name="$1" '$3 == name { print $4 }' "$fakes/calls" | sort -n | paste -sd,
}

# fakes_each_case VERDICT CHECK: for each row of tests/cases/gpu.tsv with that verdict, which is for
# a job on GPUs 0 and 1, plays the machine and runs CHECK RULE TMA_JOB [POLICY_LINE]...
fakes_each_case() {
	local machine keys verdict rule tma_job note settings lines rows=0
	while IFS=$'\t' read -ru 5 machine keys verdict rule tma_job note; do
		[ "$verdict" = "$1" ] || continue
		echo "case: $note ($machine)"
		read -ra settings <<<"$machine"
		read -ra lines <<<"${keys//@/$fakes}"
		[ "$keys" != - ] || lines=()
		fakes_play "${settings[@]}"
		"$2" "$rule" "$tma_job" "${lines[@]}" "gpu_timeout = 6s"
		rows=$((rows + 1))
	done 5<"$(dirname "${BASH_SOURCE[0]}")/../cases/gpu.tsv"
	[ $rows -gt 0 ]
}
