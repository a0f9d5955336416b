#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A Debian release's own dkms builds the module for each of its guest kernels, and passes
# over a kernel that is too old.
#
#   dkms.sh RELEASE KERNEL...
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

# With what the headers' packages would bring.
root=$("$ROOT/scripts/get-root" "$1" dkms gcc libelf-dev dwarves)
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/state"
make -s -C "$ROOT" install-dkms DESTDIR="$work"
version=$(basename "$work"/usr/src/sframe-unwind-*)

# build_as RELEASE_NAME KERNEL_DIRECTORY
build_as()
{
	# Given --kernelsourcedir, Debian 11's dkms would run "make mrproper" in the cache.
	mkdir -p "$root/lib/modules/$1"
	ln -sfn "$2/build" "$root/lib/modules/$1/build"
	"$ROOT/scripts/in-root" "$root" dkms build "sframe-unwind/${version##*-}" -k "$1" \
		--sourcetree "$work/usr/src" --dkmstree "$work/state"
}

for name in "$@"; do
	kernel=$("$ROOT/scripts/get-kernel" "$name")
	release=$(cut -d '"' -f 2 "$kernel/build/include/generated/utsrelease.h")
	build_as "$release" "$kernel" || { find "$work" -name make.log -exec cat {} + && exit 1; }
	"$ROOT/scripts/in-root" "$root" modinfo -F vermagic "$work"/state/*/*/"$release"/*/module/*.ko* |
		grep -F "$release " || die "dkms left no module for $release"
done

build_as 5.4.0-old-amd64 "$kernel" >"$work/log" 2>&1 || true
grep BUILD_EXCLUSIVE "$work/log" || die "dkms did not pass over Linux 5.4: $(<"$work/log")"
