# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For scripts whose arguments are the programs to test. They run in a scratch directory, with the
# fixtures in ./bin. A guest runs this too, so it needs nothing else from the tree.
export LC_ALL=C
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
RELEASED=$HERE/released
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cp -r "$HERE/../fixtures/bin" "$WORK"
cd "$WORK" || exit

fail()
{
	echo "FAIL: $*" >&2
	exit 1
}

# use PROGRAM...: lets the recorded command lines name them.
use()
{
	mkdir -p programs
	ln -s "$@" programs
	PATH=$WORK/programs:$PATH
}

# released NAME: that file's entries, with single spaces.
released()
{
	grep -vE '^(#|$)' "$RELEASED/$1" | tr -s ' ' || fail "$1 has no entries"
}

# exits STATUS COMMAND...: leaves the two streams in ./out and ./err.
exits()
{
	local status=0

	("${@:2}") </dev/null >out 2>err || status=$?
	[ "$status" -eq "$1" ] || fail "${*:2}: exit $status, not $1: $(cat out err)"
}

# has REGEX [FILE]
has()
{
	grep -qE -- "$1" "${2:-out}"
}

# holds JQ_FILTER [FILE]
holds()
{
	[ "$(jq "$1" "${2:-out}")" = true ]
}

# run_commands NAME: each entry is "STATUS COMMAND", then perhaps " => CHECK". Both are shell code.
run_commands()
{
	local status line

	released "$1" >commands
	while read -r status line; do
		rm -f report
		exits "$status" eval "${line%% => *}"
		[[ $line != *' => '* ]] || eval "${line#* => }" </dev/null ||
			fail "$line: the check is false for: $(cat out err)"
	done <commands
}

# still_has NAME FILE [REGEX]: each entry is a line of FILE, but for those that match REGEX.
still_has()
{
	local lost

	released "$1" | grep -vE "${3:-^$}" >promised
	lost=$(awk 'FILENAME != "promised" { found[$0] = 1; next } !($0 in found)' "$2" promised)
	[ -z "$lost" ] || fail "gone or changed, from $1:"$'\n'"$lost"
}

# json_facts FILE...: prints "PATH TYPE[|TYPE]" for each field, and "PATH = VALUE" for each value.
json_facts()
{
	jq -rs '[.[] | paths as $path |
		{path: $path | map(if type == "number" then "[]" else "." + . end) | add, value: getpath($path)}] |
		group_by(.path)[] | "\(.[0].path) \(map(.value | type) | unique | join("|"))",
			"\(.[0].path) = \(map(.value | scalars) | unique[] | tojson)"' "$@"
}

run_tests()
{
	local test

	for test in $(compgen -A function test_); do
		"$test"
		echo "ok $test"
	done
}
