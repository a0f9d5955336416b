#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# binutils 2.46 reads what "sframectl gen" writes.  Usage: readelf.sh BUILD_DIR INPUTS_DIR
set -euo pipefail
build=$1 inputs=$2
binutils=$("$(dirname "$0")/../../../scripts/get-binutils" 2.46.1)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# dump FILE: fails on any complaint, or if readelf and gen count differently.
dump()
{
	local functions rows

	read -r _ functions _ rows _ < <("$build/bin/sframectl" gen "$1" -o "$work/table")
	"$binutils/readelf" -lS --sframe "$work/table" >"$work/dump" 2>"$work/errors"
	diff /dev/null "$work/errors"
	[ "$(grep -c 'func idx' "$work/dump")" -eq "$functions" ]
	[ "$(grep -cE '^ +[0-9a-f]{16} +([a-z(]|RA)' "$work/dump")" -eq "$rows" ]
}

shows()
{
	grep -qE "$1" "$work/dump" || {
		echo "readelf does not show: $1"
		exit 1
	}
}

dump "$inputs/odd.so"
odd=$(nm "$inputs/odd.so" | awk '$3 == "odd" { print $1 }')
shows 'SFRAME_VERSION_3'
shows "$odd +sp\+8 "
shows "$(printf %016x $((0x$odd + 1))) +r10\+0 "

dump "$(ldd "$inputs/plain" | awk '$1 ~ /^libc\.so/ { print $3 }')"
shows 'STARTPC\[m\]'
shows 'RA undefined'
shows '\(sp\+160\) +\(sp\+120\) +\(sp\+168\)'
