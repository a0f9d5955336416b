#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Huge inputs with little memory. A sanitizer cannot start under such a limit.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"

test_a_huge_file_that_is_not_elf()
{
	mkdir stage
	cp bin/v3 stage
	truncate -s 100G stage/image
	(
		ulimit -v 2000000
		lint 0 stage
		has out '1 passed over'
		lint 2 --config stage/image stage
		has err 'larger than the limit'
		lint 2 --baseline stage/image stage
		has err 'larger than the limit'
	)
}

# Each limit runs out at another point.
test_memory_runs_out_cleanly()
{
	local kib status seen=''

	for ((kib = 8000; kib < 60000; kib += 500)); do
		cp "$(g++ -print-file-name=libstdc++.so.6)" library
		for command in "$LINT --fix library" ${CTL:+"$CTL gen library -o table"}; do
			read -ra command <<<"$command"
			(ulimit -v $kib && "${command[0]}" --version) &>/dev/null || continue
			status=0
			(ulimit -v $kib && "${command[@]}") >out 2>err || status=$?
			[ "$status" -eq 0 ] || { [ "$status" -eq 2 ] && grep -q ': library: ' err; } ||
				fail "${command[*]} in $kib KiB: exit $status: $(<err)"
			! grep -q 'not enough memory' err || seen=1
		done
	done
	[ -n "$seen" ] || fail "memory never ran out"
	[ -z "$(find . -name '*.tmp')" ] || fail "a file was left"
}

CTL=${2:-}
run_tests
