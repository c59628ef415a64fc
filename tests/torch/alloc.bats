# SPDX-License-Identifier: Apache-2.0
# PyTorch's own parsers judge what trainrig refuses, corrects and exports.
load ../common

# build_oracle NAME PREFIX [FLAG]...
build_oracle() {
	"${CXX:-c++}" -std=c++20 -isystem "$2/include" "$BATS_TEST_DIRNAME/alloc_oracle.cpp" \
		-o "$BATS_FILE_TMPDIR/$1" -L"$2/lib" -Wl,--disable-new-dtags,-rpath,"$2/lib" -lc10 "${@:3}"
}

setup_file() {
	local python prefix
	python=$("${top:?}/contrib/setup/pytorch" newest)
	# conda-forge keeps the C++ side beside Python's; PyPI, inside the package.
	prefix=${python%/bin/python}
	[ -e "$prefix/lib/libc10.so" ] || prefix=$("$python" -c 'import torch; print(*torch.__path__)')
	build_oracle cpu "$prefix"
	prefix=$("$top/contrib/setup/pytorch-allocator")
	build_oracle gpu "$prefix" -DGPU_BUILD -lc10_cuda -l:libcudart.so.13
}

judge() {
	for build in cpu gpu; do
		python3 "$BATS_TEST_DIRNAME/alloc_judge.py" "$build" "$BATS_FILE_TMPDIR/$build" "$1"
	done
}

@test "each allocator key takes the values that PyTorch takes" {
	judge ranges
}

@test "a slip is refused just if it changes PyTorch's reading, and the correction restores it" {
	judge slips
}

@test "after random edits, what trainrig exports means the same to PyTorch" {
	judge noise
}

@test "PyTorch takes every merge, with the strongest value of each key" {
	judge merges
}
