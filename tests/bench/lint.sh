#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Times the default lint of a generated library beside readelf, and beside a library
# a tenth of the size. Each line is: what, against, ours, theirs, ratio, target.
#
#   tests/bench/lint.sh BUILD_DIR
set -euo pipefail
export LC_ALL=C
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[ $# -eq 1 ] || die "usage: lint.sh BUILD_DIR"
lint=$(realpath "$1/bin/sframe-lint")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
ROUNDS=7

# Functions save up to three registers and have frames of many sizes. The last
# has a CFI idiom that assemblers get wrong, so a lint that stops early misses it.
generate()
{
	awk -v count="$1" 'BEGIN {
		split("rbx rbp r12", saved)
		for (n = 1; n <= count; n++) {
			printf ".p2align 4\n.type f%d, @function\nf%d:\n.cfi_startproc\n", n, n
			pushes = n % 4
			frame = 8 + 16 * (n % 200)
			for (i = 1; i <= pushes; i++)
				printf "push %%%s\n.cfi_adjust_cfa_offset 8\n.cfi_rel_offset %s, 0\n",
					saved[i], saved[i]
			printf "sub $%d, %%rsp\n.cfi_adjust_cfa_offset %d\ncall f1\n", frame, frame
			if (n == count)
				print ".cfi_remember_state\nnop\n.cfi_adjust_cfa_offset 8\nnop\n" \
					".cfi_remember_state\nnop\n.cfi_adjust_cfa_offset 8\nnop\n" \
					".cfi_restore_state\nnop\n.cfi_restore_state\nnop"
			printf "add $%d, %%rsp\n.cfi_adjust_cfa_offset -%d\n", frame, frame
			for (i = pushes; i >= 1; i--)
				printf "pop %%%s\n.cfi_adjust_cfa_offset -8\n", saved[i]
			printf "ret\n.cfi_endproc\n.size f%d, .-f%d\n", n, n
		}
		print ".section .note.GNU-stack, \"\", @progbits"
	}' | as --gsframe -o "$1.o"
	ld -shared --eh-frame-hdr "$1.o" -o "$1.so"
}

verify()
{
	"$lint" --format json "$1.so" >report || true
	jq -e --argjson count "$1" '.files[0] | .kernel.functions == $count and
		.coverage.percent == 100 and
		[.findings[] | select(.severity != "note") | [.rule, .symbol]] ==
		[["wrong-row", "f\($count)"]]' report >/dev/null || die "wrong lint result: $(<report)"
	[ "$(readelf --sframe "$1.so" | grep -c 'func idx')" -eq "$1" ] ||
		die "readelf did not print all $1 functions"
}

# measure NAME STATUS COMMAND...: keeps the least microseconds so far in best[NAME].
declare -A best
measure()
{
	local start=${EPOCHREALTIME/./} status=0 elapsed

	"${@:3}" >/dev/null || status=$?
	elapsed=$((${EPOCHREALTIME/./} - start))
	[ "$status" -eq "$2" ] || die "${*:3} exited with $status"
	[ "${best[$1]:-$elapsed}" -lt "$elapsed" ] || best[$1]=$elapsed
}

peak_kib()
{
	/usr/bin/time -q -f %M -o peak "$lint" "$1" >/dev/null || true
	cat peak
}

for count in 10000 100000; do
	generate "$count"
	verify "$count"
done
for ((round = 0; round < ROUNDS; round++)); do
	measure small 1 "$lint" 10000.so
	measure large 1 "$lint" 100000.so
	measure readelf 0 readelf --sframe --debug-dump=frames-interp 100000.so
done

awk -v small="${best[small]}" -v large="${best[large]}" -v readelf="${best[readelf]}" \
	-v small_kib="$(peak_kib 10000.so)" -v large_kib="$(peak_kib 100000.so)" 'BEGIN {
	printf "The default lint of 100,000 functions\treadelf --sframe --debug-dump=frames-interp\t"
	printf "%.1f ms\t%.1f ms\t%.1fx as fast\tat least 10x as fast\n",
		large / 1000, readelf / 1000, readelf / large
	printf "Lint time, 100,000 functions\t10,000 functions\t%.1f ms\t%.1f ms\t%.1fx\tat most 12x\n",
		large / 1000, small / 1000, large / small
	printf "Lint peak memory, 100,000 functions\t10,000 functions\t"
	printf "%.1f MiB\t%.1f MiB\t%.1fx\tat most 12x\n",
		large_kib / 1024, small_kib / 1024, large_kib / small_kib
}'
