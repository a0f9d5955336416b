#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The tools build with no warning among another Debian release's compilers and libraries,
# and make a table for that release's bash.
#
#   distributions.sh RELEASE C_COMPILER CXX_COMPILER
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/packages.sh
. "$ROOT/scripts/lib/packages.sh"

read -ra packages < <(packages_for build)
root=$("$ROOT/scripts/get-root" "$1" "${packages[@]}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

there()
{
	"$ROOT/scripts/in-root" "$root" env --unset=CMAKE_C{,XX}_COMPILER_LAUNCHER "$@"
}

there cmake -S userspace -B "$work" --log-level=WARNING -DSFRAME_WERROR=ON \
	-DCMAKE_C_COMPILER="$2" -DCMAKE_CXX_COMPILER="$3"
there cmake --build "$work"
cp "$root/usr/bin/bash" "$work"
there "$work/bin/sframectl" gen "$work/bash"
there "$work/bin/sframe-lint" --fix --check-code --min-coverage 95 "$work/bash"
there "$work/bash" -c true
