# SPDX-License-Identifier: Apache-2.0
# Each way of installing, in a throw-away Debian trixie with its own Slurm.
bats_require_minimum_version 1.5.0
load ../common

prove() {
	run -0 "${top:?}/tests/in-tree" trixie tests/package/prove "$1" 3>&-
	expect_line "proved: $1"
}

@test "the .deb installs and refuses a job" { prove deb; }
@test "the RPM installs and refuses a job" { prove rpm; }
@test "the tarball installs and refuses a job" { prove tarball; }
@test "the installation guide, followed word for word in a clone, refuses a job" { prove recipe; }
