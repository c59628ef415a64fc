# SPDX-License-Identifier: Apache-2.0
# Shared by the set-up scripts, the demo and the tests.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${TRAINRIG_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/trainrig}
PATH=$PATH:/usr/sbin:/sbin
export top cache

say() { printf '%s\n' "$*" >&2; }

die() {
	say "${0##*/}: $*"
	exit 2
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "need root, or sudo, to run: $*"
	fi
}

# cached DIR RECIPE CMD...: runs CMD to fill DIR, unless a finished run with this RECIPE did.
cached() {
	local dir=$1 recipe=$2
	shift 2
	mkdir -p "${dir%/*}"
	(
		flock 9
		[ "$(cat "$dir.done" 2>/dev/null)" != "$recipe" ] || exit 0
		rm -rf "$dir" "$dir.done"
		"$@" >&2 9>&- || exit
		printf '%s\n' "$recipe" >"$dir.done"
	) 9>"$dir.lock"
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# conda_create DIR PACKAGE...: installs from conda-forge alone. With no client, the status is 3.
conda_create() {
	local conda
	if ! conda=$(find_conda); then
		say "$2 comes from conda-forge, which needs micromamba, mamba or conda"
		return 3
	fi
	say "Installing ${*:2} into $1"
	"$conda" create -q -y -p "$1" --override-channels -c conda-forge "${@:2}"
}

# venv_over PYTHON DIR: makes a virtual environment in DIR that also sees PYTHON's packages.
# --system-site-packages would miss those of a PYTHON that is itself in a virtual environment.
venv_over() {
	local from to
	"$1" -m venv "$2" &&
		from=$("$1" -c 'import site; print(site.getsitepackages()[0])') &&
		to=$("$2/bin/python" -c 'import site; print(site.getsitepackages()[0])') &&
		echo "$from" >"$to/pytorch.pth"
}
