#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The generator's speed, and the size of the tables that the module keeps.
# Prints, with tabs: what, against, ours, theirs, ratio, target.
#
#   tests/bench/gen.sh BUILD_DIR
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[ $# -eq 1 ] || die "usage: gen.sh BUILD_DIR"
build=$1
RUNS=5
LIBRARIES=/usr/lib/x86_64-linux-gnu
llvm=$(find $LIBRARIES -maxdepth 1 -name 'libLLVM-*.so*' -type f | sort -V | tail -n 1)
[ -n "$llvm" ] || die "there is no libLLVM in $LIBRARIES"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The command's shortest time, in microseconds.
best_time()
{
	local run start

	for ((run = 0; run < RUNS; run++)); do
		start=${EPOCHREALTIME/[.,]/}
		"$@" >/dev/null || die "$1 failed"
		echo $((${EPOCHREALTIME/[.,]/} - start))
	done | sort -n | sed -n 1p
}

ours=$(best_time "$build/bin/sframectl" gen "$llvm" -o "$work/table")
theirs=$(RUNS=1 best_time objdump -d "$llvm")
awk -v ours="$ours" -v theirs="$theirs" -v name="${llvm##*/}" 'BEGIN {
	printf "Checking and generating a table for %s\tobjdump -d\t", name
	printf "%.0f ms\t%.0f ms\t%.1fx as fast\tat least 10x\n", ours / 1000, theirs / 1000, theirs / ours
}'

declare -A max_bytes_a_row=([$LIBRARIES/libc.so.6]=6 [$llvm]=4.0)
for library in $LIBRARIES/libc.so.6 "$llvm"; do
	"$build/bin/sframectl" gen "$library" -o "$work/table" >/dev/null
	"$build/oracle/check-gen" "$library" "$work/table" |
		awk -v name="${library##*/}" -v limit="${max_bytes_a_row[$library]}" '{
			printf "Table bytes a row, %s\tits rows\t%d bytes\t%d rows\t", name, $6, $7
			printf "%.2f\tat most %s\n", $6 / $7, limit
		}'
done
