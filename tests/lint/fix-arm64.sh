#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# A fixed arm64 program still runs after strip, which lays out its segments anew.
set -euo pipefail
# shellcheck source=tests/lint/fix-common.sh
. "$(dirname "$0")/fix-common.sh"
need aarch64-linux-gnu-gcc qemu-aarch64

test_strip()
{
	echo 'int puts(const char *); int main(void) { puts("ran"); }' >main.c
	aarch64-linux-gnu-gcc -O2 main.c -o program
	fixes program
	aarch64-linux-gnu-strip program
	lint 0 --min-coverage 100 program
	[ "$(qemu-aarch64 -L /usr/aarch64-linux-gnu program)" = ran ] || fail "it does not run"
}

run_tests
