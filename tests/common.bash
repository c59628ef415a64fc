# SPDX-License-Identifier: Apache-2.0
# For every bats file. tests/run provides TRAINRIG_PREFIX and TRAINRIG_BUILD.

# shellcheck source=contrib/setup/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../contrib/setup/common.bash"
: "${TRAINRIG_PREFIX:?run this through tests/run}"
PATH=$TRAINRIG_PREFIX/bin:$PATH
umask 022

fail_with() {
	printf '%s\n--- status %s, output:\n%s\n' "$1" "${status:-}" "${output:-}" >&2
	return 1
}

expect_status() { [ "$status" -eq "$1" ] || fail_with "expected status $1"; }
expect_output() { [[ $output == *"$1"* ]] || fail_with "expected: $1"; }
refute_output() { [[ $output != *"$1"* ]] || fail_with "did not expect: $1"; }
expect_line() { grep -qxF -- "$1" <<<"$output" || fail_with "expected the line: $1"; }
expect_count() { [ "$(grep -cF -- "$2" <<<"$output")" -eq "$1" ] || fail_with "expected $1 lines with: $2"; }

# The rest is for tests on the private Slurm: cluster_up in setup_file, cluster_down in
# teardown_file, and cluster_reset in setup. $CLUSTER is its directory, and $POLICY its policy.

# set_policy [LINE]...: [site] with the cluster's own log and state directory, then the LINEs.
# There is no GPU driver, so gpu_check is off unless a LINE sets it.
set_policy() {
	local default
	{
		echo "[site]"
		for default in "log = $CLUSTER/decisions.log" "state_dir = $CLUSTER/trainrig" "gpu_check = off"; do
			printf '%s\n' "$@" | sed '/^\[scope/,$d' | grep -q "^${default%% *} *=" || echo "$default"
		done
		printf '%s\n' "$@"
	} >"$POLICY.new"
	mv "$POLICY.new" "$POLICY"
}

# Reads what contrib/cluster does. Set CLUSTER beforehand (see cluster_dir) if EXTRA_CONF needs it.
cluster_up() {
	export CLUSTER=${CLUSTER:-$(cluster_dir)}
	export POLICY=$CLUSTER/trainrig.conf SLURM_CONF=$CLUSTER/slurm.conf
	[ -e "$POLICY" ] || set_policy
	[ -e "$CLUSTER/plugstack.conf" ] ||
		echo "required $TRAINRIG_PREFIX/lib/slurm/spank_trainrig.so policy=$POLICY" >"$CLUSTER/plugstack.conf"
	"$top/contrib/cluster" up "$CLUSTER" 3>&-
}

cluster_dir() {
	local dir
	dir=$(mktemp -d /tmp/trainrig-cluster.XXXXXX)
	chmod 755 "$dir"
	echo "$dir"
}

cluster_down() {
	"$top/contrib/cluster" down "$CLUSTER"
	rm -rf "$CLUSTER"
}

# The default policy, an empty log, and a new working directory that any user can write.
cluster_reset() {
	set_policy ""
	: >"$CLUSTER/decisions.log"
	chmod 666 "$CLUSTER/decisions.log"
	cd "$(mktemp -d "$CLUSTER/work.XXXXXX")" || return
	chmod 1777 .
}

# slurm CMD...: runs a command in the cluster.
in_cluster() { "$top/contrib/cluster" run "$CLUSTER" timeout "${SLURM_TIMEOUT:-120}" "$@"; }
slurm() { in_cluster "$@"; }

# The same as a user other than root.
slurm_as_user() {
	if [ "$(id -u)" = 0 ]; then
		slurm setpriv --reuid=daemon --regid=daemon --clear-groups env HOME=/ "$@"
	else
		slurm "$@"
	fi
}

wait_for_job() {
	local tries
	for ((tries = 0; tries < 1200; tries++)); do
		[ -n "$(slurm squeue -h -j "$1" -o %T)" ] || return 0
		sleep 0.1
	done
	echo "job $1 did not end" >&2
	return 1
}

# batch SBATCH_ARGUMENT...: submits, waits, and prints sbatch's messages and the job's output.
# Returns sbatch's status if that failed, and else the job's. The job's id is left in ./job.id.
batch() {
	local id
	id=$("${BATCH_WITH:-slurm}" sbatch --parsable --output=job-%j.out "$@") || return
	echo "$id" >job.id
	wait_for_job "$id" || return
	cat "job-$id.out"
	return "$(job_field ExitCode | cut -d: -f1)"
}

job_field() { slurm scontrol -o show job "$(cat job.id)" | head -n 1 | grep -oP " $1=\K\S+"; }

expect_no_drain() { [ -z "$(slurm sinfo -hR)" ] || fail_with "a node is out of service: $(slurm sinfo -R)"; }

# with_daemons CMD...: runs a command among the mounts that the cluster's daemons and jobs see.
with_daemons() { slurm nsenter --target "$(cat "$CLUSTER/run/holder.pid")" --mount --root env -C "$PWD" "$@"; }
