# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Debian's arm64 packages, unpacked in the cache. The host's dpkg knows nothing of them.
# shellcheck source=scripts/lib/packages.sh
. "$ROOT/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/cmake.sh
. "$ROOT/scripts/lib/cmake.sh"

# arm64_root PACKAGE...: from the host's own release, whose cross compiler suits them.
arm64_root()
{
	"$ROOT/scripts/get-root" "$(debian_release):arm64" "$@"
}

# What the tools and the selftests are built against, and what each guest needs.
arm64_sysroot()
{
	local libraries

	read -ra libraries < <(packages_for libraries)
	arm64_root "${libraries[@]}" libstdc++6 busybox-static libgtest-dev libgmock-dev libgmp-dev \
		libssl-dev musl-dev libboost-context-dev
}

# configure_arm64 [CMAKE_OPTION...]
configure_arm64()
{
	local dir=$BUILD/arm64 sysroot

	sysroot=$(arm64_sysroot)
	# Another list of packages makes another root, and CMake remembers the paths of the old.
	grep -qsF "=$sysroot" "$dir/CMakeCache.txt" || rm -rf "$dir"
	configure_tree "$dir" --toolchain "$ROOT/scripts/lib/arm64.cmake" -DCMAKE_SYSROOT="$sysroot" \
		-DCMAKE_UNITY_BUILD_BATCH_SIZE=0 "$@"
}
