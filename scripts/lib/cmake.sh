# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The three build trees: the host's, and inside it the sanitizers' and arm64's. Every script
# configures them in the same way, so that none compiles again what another has.

# configure_tree DIR [CMAKE_OPTION...]
configure_tree()
{
	# CMake reads this variable only for a new tree, so one that plain "make" began still serves.
	CMAKE_GENERATOR=Ninja cmake -S "$ROOT/userspace" -B "$1" --log-level=WARNING -DSFRAME_WERROR=ON \
		"${@:2}" >/dev/null
}

# configure_host [CMAKE_OPTION...]
configure_host()
{
	configure_tree "$BUILD" -DSFRAME_KEEP_ASSEMBLY=ON "$@"
}

# Nobody edits and rebuilds for this tree, so each target is one batch.
configure_sanitize()
{
	CC=clang CXX=clang++ configure_tree "$BUILD/sanitize" -DSFRAME_TESTS=ON -DSFRAME_SANITIZE=ON \
		-DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
}

# build_targets DIR TARGET...: prints nothing unless it fails.
build_targets()
{
	local log

	if ! log=$(cmake --build "$1" -j "$(nproc)" --target "${@:2}" 2>&1); then
		grep -vE '^\[[ 0-9/%]+\] ' <<<"$log" >&2
		die "the build in $1 failed"
	fi
}
