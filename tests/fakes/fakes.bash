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
