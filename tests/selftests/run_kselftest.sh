#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the selftests in this folder and reports in KTAP. They load and unload the
# module, so run them as root on a test machine only.
#
#   SFRAME_MODULE=/path/to/sframe_unwind.ko ./run_kselftest.sh [TEST...]
#
# Exits 0 if all pass, 1 if any fails, and 4 if any is skipped.
set -u
[ -z "${SFRAME_MODULE:-}" ] || SFRAME_MODULE=$(realpath "$SFRAME_MODULE")
cd "$(dirname "$0")" || exit 1
[ $# -gt 0 ] || set -- *_test
seconds=$(sed -n 's/^timeout=//p' settings)

echo "KTAP version 1"
echo "1..$#"
number=0 verdict=0
for test in "$@"; do
	number=$((number + 1))
	timeout "$seconds" "./$test" 2>&1 | sed 's/^/  /'
	status=${PIPESTATUS[0]}
	if [ "$status" -eq 0 ]; then
		echo "ok $number $test"
	elif [ "$status" -eq 4 ]; then
		echo "ok $number $test # SKIP not every case could run"
		[ "$verdict" -ne 0 ] || verdict=4
	else
		echo "not ok $number $test # exit=$status"
		verdict=1
	fi
done
exit "$verdict"
