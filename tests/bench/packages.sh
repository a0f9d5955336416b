#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# For each Debian or conda package: the time to check it, over the time to unpack it and check the
# tree, each the best of three. It fails if their findings differ.
#
#   packages.sh SFRAME_LINT PACKAGE...
set -euo pipefail
mapfile -t packages < <(realpath "${@:2}")
# shellcheck source=tests/lint/packages-common.sh
. "$(dirname "$0")/../lint/packages-common.sh"

check()
{
	"$LINT" --fail-on never "$1" >/dev/null 2>&1 || true
}

unpack_and_check()
{
	mkdir tree
	case $1 in
	*.deb) dpkg-deb -x "$1" tree ;;
	*.conda) unzip -p "$1" 'pkg-*' | tar -x --zstd -C tree ;;
	*) die "$1 is neither a .deb nor a .conda" ;;
	esac
	check tree
}

best_microseconds()
{
	local start

	for _ in 1 2 3; do
		rm -rf tree
		start=${EPOCHREALTIME/./}
		"$@"
		echo $((${EPOCHREALTIME/./} - start))
	done | sort -n | sed -n 1p
}

for package in "${packages[@]}"; do
	direct=$(best_microseconds check "$package")
	by_tree=$(best_microseconds unpack_and_check "$package")
	same_as_tree tree "$package"
	printf '%d.%02dx  %5d ms  %4d files  %s\n' $((direct / by_tree)) $((100 * direct / by_tree % 100)) \
		$((direct / 1000)) "$(jq length found)" "${package##*/}"
done
