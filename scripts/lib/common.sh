# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Paths and messages that every script shares.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CACHE=${SFRAME_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sframe-unwind}
BUILD=${SFRAME_BUILD:-$ROOT/build}
# Debian 12's default clang is too old for the debug kernel.
KERNEL_CLANG=clang-19
export ROOT CACHE BUILD KERNEL_CLANG

# Prints its code name, such as bookworm. Elsewhere it prints nothing.
debian_release()
{
	! grep -qx ID=debian /etc/os-release || sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

say()
{
	printf '==> %s\n' "$*" >&2
}

die()
{
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 2
}
