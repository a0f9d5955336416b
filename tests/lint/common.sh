# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For scripts whose first argument is sframe-lint. They run in a scratch directory.
# shellcheck source=scripts/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib/common.sh"

[ $# -ge 1 ] || die "the first argument is the sframe-lint to test"
LINT=$(realpath "$1")
INPUTS=$ROOT/tests/lint/inputs
export INPUTS
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit

fail()
{
	echo "FAIL: $*" >&2
	exit 1
}

# lint STATUS ARGUMENT...: leaves the two streams in ./out and ./err.
lint()
{
	local status=0

	timeout 120 "$LINT" "${@:2}" >out 2>err || status=$?
	[ "$status" -eq "$1" ] || fail "sframe-lint ${*:2}: exit $status, not $1: $(cat out err)"
}

# has FILE TEXT
has()
{
	grep -qF -- "$2" "$1" || fail "no \"$2\" in: $(<"$1")"
}

lacks()
{
	! grep -qF -- "$2" "$1" || fail "\"$2\" is in: $(<"$1")"
}

# need PROGRAM...
need()
{
	local program

	for program in "$@"; do
		command -v "$program" >/dev/null || { echo "skipped: $program is not installed" && exit 4; }
	done
}

# Runs each test_* function in a directory of its own, with the fixtures in ./bin.
run_tests()
{
	local test

	for test in $(compgen -A function test_); do
		mkdir "$WORK/$test"
		cd "$WORK/$test" || exit
		cp -r "$ROOT/tests/fixtures/bin" .
		"$test"
		echo "ok $test"
	done
}

# holds JQ_FILTER: about ./out
holds()
{
	jq -e "$1" out >/dev/null || fail "$1 is false for: $(<out)"
}
