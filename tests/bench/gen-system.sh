#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs "sframectl gen" on every x86-64 executable and library under some
# directories, and compares each table with libdw's reading of the file, at
# every address. Exits 1 on a crash, a failure or a wrong rule.
#
#   tests/bench/gen-system.sh BUILD_DIR [DIRECTORY...]    (default: /usr/bin /usr/lib)
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[ $# -ge 1 ] || die "usage: gen-system.sh BUILD_DIR [DIRECTORY...]"
build=$1
shift
[ $# -gt 0 ] || set -- /usr/bin /usr/lib
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The first 20 bytes of a 64-bit ELF file of type ET_EXEC or ET_DYN for EM_X86_64
HEADER='^7f454c460201.{20}0[23]003e00$'

list_files()
{
	local file start

	while IFS= read -r -d '' file; do
		# Most files fail this first test, which starts no process.
		LC_ALL=C IFS= read -r -n 4 -d '' start <"$file" || continue
		[ "$start" = $'\x7fELF' ] || continue
		start=$(od -An -v -w20 -N20 -tx1 "$file")
		[[ ! ${start// /} =~ $HEADER ]] || printf '%s\0' "$file"
	done < <(find "$@" -type f -readable -print0)
}

files=0 without_cfi=0 failures=0
: >"$work/counts"
while IFS= read -r -d '' file; do
	files=$((files + 1))
	status=0
	"$build/bin/sframectl" gen "$file" -o "$work/table" >"$work/report" 2>&1 || status=$?
	if [ "$status" -eq 1 ] && ! readelf --debug-dump=frames,no-follow-links "$file" 2>&1 |
		awk '/^Contents of/ { eh = /eh_frame/ } eh && / FDE / { found = 1 } END { exit !found }'; then
		without_cfi=$((without_cfi + 1))
	elif [ "$status" -ne 0 ]; then
		echo "$file: exit status $status: $(<"$work/report")" >&2
		failures=$((failures + 1))
	elif ! "$build/oracle/check-gen" "$file" "$work/table" >>"$work/counts"; then
		failures=$((failures + 1))
	fi
done < <(list_files "$@")

echo "$files files, $without_cfi without code or rules, $failures failed"
awk '{ for (i = 1; i <= NF; i++) sum[i] += $i }
END {
	printf "%d rows compared, %d wrong\n", sum[1], sum[2]
	printf "%d rows left out by gen, %d of them also by add and serve\n", sum[3], sum[4]
	printf "%d rows not compared, since libdw has no CFA for them\n", sum[5]
	printf "%d rows not compared, since the instructions overruled them\n", sum[8]
}' "$work/counts"
[ "$files" -gt 0 ] && [ "$failures" -eq 0 ]
