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

test_a_large_baseline()
{
	awk 'BEGIN {
		printf "{\"baseline\": 1, \"files\": [{\"path\": \"other\", \"findings\": ["
		for (n = 0; n < 500000; n++)
			printf "%s{\"rule\": \"wrong-row\", \"symbol\": \"f%d\", \"count\": 1}", n ? "," : "", n
		print "]}]}"
	}' >base.json
	(ulimit -v 220000 && lint 0 --jobs 1 --baseline base.json bin/v3-clean)
	(ulimit -v 90000 && lint 2 --jobs 1 --baseline base.json bin/v3-clean)
	has err 'base.json: there is not enough memory'
}

# To try each waiver on each finding would take hours of CPU time.
test_many_waivers()
{
	awk 'BEGIN { for (n = 0; n < 20000; n++)
		printf ".type f%dx, @function\nf%dx: ret\n.size f%dx, 1\n", n, n, n }' >many.s
	gcc -shared -fPIC -O2 -Wa,--gsframe,--noexecstack many.s "$INPUTS/probe.c" -o many.so
	awk 'BEGIN { for (n = 0; n < 100000; n++)
		printf "[[waiver]]\nrule = \"uncovered-*\"\npath = \"*.so\"\nsymbol = \"*f%dx\"\n", n }' >config
	(ulimit -t 60 && lint 0 --config config --ignore unused-waiver many.so)
	has out '20000 waived'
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
