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
	rm -rf "$fakes"/{once,open}.* "$fakes/release" "$fakes/state"
	: >"$fakes/calls"
	: >"$fakes/kmsg"
	chmod 666 "$fakes/calls"
	fakes_change "$@"
}

# fakes_change [SETTING]...: the same machine later, with what trainrig has remembered about it.
fakes_change() {
	printf '%s\n' "$@" >"$fakes/machine"
	fakes_write_kernel_files
}

# The machine's /proc and /sys, which all nodes share. They follow the settings gpus, minor, domain,
# serial, mig, excluded and cgroup, and these of their own: uptime (seconds), bus=silent for a GPU
# that has left the bus, and the PCIe widths lanes and slot.
fakes_write_kernel_files() {
	local -A is=([gpus]=8 [uptime]=86400 [serial]=1)
	local key value gpu pci listed=$fakes/proc/driver/nvidia devices=$fakes/sys/bus/pci/devices
	local dev=$fakes/proc/self/root/dev
	local directories=("$listed" "$devices" "$dev") addresses=()
	while IFS='=' read -r key value; do
		[ -z "$key" ] || is[$key]=$value
	done <"$fakes/machine"
	for ((gpu = 0; gpu < is[gpus]; gpu++)); do
		printf -v pci '%04x:%02x:00.0' "${is[$gpu.domain]:-0}" $((0x1a + gpu))
		addresses+=("$pci")
		directories+=("$listed/gpus/$pci" "$fakes/sys/devices/slot$gpu/$pci")
		[ -z "${is[$gpu.mig]:-${is[mig]:-}}" ] || directories+=("$listed/capabilities/gpu$gpu/mig/gi1")
	done
	rm -rf "${fakes:?}"/{proc,sys}
	mkdir -p "${directories[@]}"
	[ "${is[gpus]}" = 0 ] || ln -st "$devices" "$fakes"/sys/devices/slot*/*
	echo "${is[uptime]}.25 7.50" >"$fakes/proc/uptime"
	for gpu in "${!addresses[@]}"; do
		pci=${addresses[gpu]}
		printf 'Model: \t\t NVIDIA\nGPU UUID: \t GPU-fa4e%02x00-0000-4000-8000-%012x\nBus Location: \t %s\nDevice Minor: \t %s\nGPU Excluded:\t %s\n' \
			"$gpu" "${is[serial]}" "$pci" "${is[$gpu.minor]:-$gpu}" "${is[$gpu.excluded]:-No}" >"$listed/gpus/$pci/information"
		[[ ${is[cgroup]:-$gpu} != *$gpu* ]] || (umask 0 && : >"$dev/nvidia${is[$gpu.minor]:-$gpu}")
		if [ "${is[$gpu.bus]:-}" = silent ]; then printf '\xff\xff'; else printf '\xde\x10'; fi >"$devices/$pci/config"
		echo "${is[$gpu.model]:-0x2330}" >"$devices/$pci/device"
		echo "${is[$gpu.lanes]:-${is[lanes]:-16}}" >"$devices/$pci/current_link_width"
		echo "${is[$gpu.slot]:-16}" >"$devices/$pci/../max_link_width"
	done
}

# fakes_port DEVICE STATE GBITS [DOWNS]: gives the machine an RDMA port, until its next change.
fakes_port() {
	local port=$fakes/sys/class/infiniband/$1/ports/1
	local interface=$port/../../device/net/ib0 downs=${4:-0}
	mkdir -p "$port/counters" "$interface"
	echo "$2" >"$port/state"
	echo "$3 Gb/sec (4X NDR)" >"$port/rate"
	echo $((downs < 255 ? downs : 255)) >"$port/counters/link_downed"
	echo 0 >"$interface/dev_port"
	echo "$downs" >"$interface/carrier_down_count"
}

# fakes_log MESSAGE...: adds lines to the kernel log, as /dev/kmsg gives them.
fakes_log() {
	local message
	for message in "$@"; do
		echo "4,$(wc -l <"$fakes/kmsg"),86400000000,-;$message" >"$fakes/kmsg.line"
		cat "$fakes/kmsg.line" >>"$fakes/kmsg"
	done
}

# fakes_xid GPU NUMBER [TEXT]
fakes_xid() { fakes_log "$(printf 'NVRM: Xid (PCI:0000:%02x:00): %s, %s' $((0x1a + $1)) "$2" "${3:-pid=7, name=python}")"; }

# fakes_policy [LINE]...: prints a policy that loads the fakes. A LINE replaces one with its key.
fakes_policy() {
	echo '[site]'
	printf '%s\n' "$@" "gpu_check = active" "cuda_library = $fakes/libcuda.so" "nvml_library = $fakes/libnvidia-ml.so" \
		"nccl_library = $fakes/libnccl.so" "state_dir = $fakes/state" \
		"sysfs = $fakes/sys" "procfs = $fakes/proc" "kernel_log = $fakes/kmsg" |
	 awk -F ' *=' '!seen[$1]++'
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
