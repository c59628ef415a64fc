# SPDX-License-Identifier: Apache-2.0
# For the tests of rehearsals. They run as a user other than root, in a directory of that user's.

# shellcheck source=tests/common.bash
. "$(dirname "${BASH_SOURCE[0]}")/../common.bash"

# Where no udev runs, /dev/fuse is root's alone. So the user gets another, in a private namespace.
# shellcheck disable=SC2016,SC2034  # the inner shell expands, and the tests use it
if [ "$(id -u)" = 0 ]; then
	as_user=(unshare --mount --propagation=slave sh -c 'mount -t tmpfs none /dev/shm &&
		mknod -m 666 /dev/shm/fuse c 10 229 && mount --bind /dev/shm/fuse /dev/fuse &&
		exec setpriv --reuid=daemon --regid=daemon --clear-groups "$@"' sh)
else
	as_user=(env)
fi

enter_work() {
	WORK=$(mktemp -d "${1:-/tmp}/trainrig-rehearse.XXXXXX")
	chmod 755 "$WORK"
	[ "$(id -u)" != 0 ] || chown daemon: "$WORK"
	cd "$WORK" || return
}

leave_work() { chmod -R u+rwX "$WORK" && rm -rf "$WORK"; }

user() { "${as_user[@]}" env HOME="$WORK" PATH="$TRAINRIG_PREFIX/bin:/usr/bin:/bin" "$@"; }

# write_job LINE...: the first LINE is line 3 of job.sh.
write_job() { printf '%s\n' '#!/bin/bash' '#SBATCH -N2 --gpus-per-node=4' "$@" >job.sh; }

# rehearse LINE...: what the job prints is in $output too.
rehearse() {
	write_job "$@"
	run user trainrig rehearse --verbose job.sh
}

# The system's own Python proves nothing, since a node has another copy.
make_venv() { user python3 -m venv --without-pip env; }
