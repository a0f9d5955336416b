# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

# build_tree DIR [CMAKE_OPTION...]: the tools and their tests.
build_tree()
{
	local dir=$1
	shift

	say "Building in $dir"
	cmake -S "$ROOT/userspace" -B "$dir" --log-level=WARNING -DSFRAME_TESTS=ON "$@" >/dev/null
	cmake --build "$dir" -j "$(nproc)" >/dev/null
}
