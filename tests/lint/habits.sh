#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Lists of files, annotations, units, and a baseline that shrinks.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"

test_lists_of_files()
{
	local list both='[.files[].path] == ["bin/v2", "a b"]'

	cp bin/v3 'a b'
	cp bin/v3 $'two\nlines'
	for list in 'bin/v2\na b\n' 'bin/v2\n\na b' '\xef\xbb\xbfbin/v2\r\na b\r\n' 'bin/v2\0a b\0'; do
		printf %b "$list" >list
		lint 0 --format json @list
		holds "$both"
		lint 0 --format json - < <(cat list)
		holds "$both"
	done
	lint 0 @<(printf 'two\nlines\0')
	has out 'two\x0alines: SFrame'

	lint 2 -o list @list
	has err 'is an input'
	lint 2 - </dev/null
	has err 'standard input: is a list with no path in it'
	lint 2 @missing
	has err 'missing: cannot open this list'
	echo bin/v2 | iconv -t UTF-16 >list
	lint 2 @list
	has err 'list: is in UTF-16'
	lint 2 @/dev/zero
	has err 'larger than the limit'

	mkdir @scope
	cp bin/v3 @scope
	lint 0 @scope
}

test_github_annotations()
{
	local name=$'50%,a:b\n::add-mask::x'

	cp bin/v3-idioms.so "$name"
	lint 2 --format github "$name" missing
	has out '::error file=50%25%2Ca%3Ab\x0a%3A%3Aadd-mask%3A%3Ax,title=sframe-lint wrong-row::50%25,a:b\x0a'
	has out '%0Afix: '
	has out '::error file=missing,title=sframe-lint::missing: cannot open'
	lacks out ::notice
	! grep -vE '^::(error|warning) file=[^,:]*,title=[^,:]*::' out || fail "those are not annotations"

	gcc -g -O2 "$ROOT"/tests/fixtures/src/{frames,sink}.c -o app
	lint 1 --format github --max-frame-size 4K app
	grep -qE '^::error file=[^,]*frames.c,line=[1-9]' out || fail "no source line in: $(<out)"
}

test_sizes_and_shares()
{
	local value

	lint 1 --max-frame-size 2048 bin/v3
	mv out expected
	for value in 2K 2k 2KiB '2 KB' 2048B '2048 bytes' 0.001953125M; do
		lint 1 --max-frame-size "$value" bin/v3
		diff out expected
		echo "max-frame-size = '$value'" >config
		lint 1 --config config bin/v3
		diff out expected
	done
	lint 0 --max-frame-size 1GiB bin/v3
	for value in 2X K -1K 2,048 2.048 1e3 99999999999G; do
		lint 2 --max-frame-size="$value" bin/v3
		has err max-frame-size
	done

	for value in 100% '100 %'; do
		lint 1 --min-coverage "$value" bin/v2
		has out '[low-coverage]'
	done
	echo 'min-coverage = "0.5%"' >config
	lint 0 --config config bin/v2
	lint 2 --min-coverage 99,5% bin/v2
	echo $'\nmin-coverage = 95%' >config
	lint 2 --config config bin/v2
	has err 'config:2: '
	has err 'needs quotes'
}

test_pruning_accepts_nothing_new()
{
	mkdir stage
	cp bin/gold stage/cured
	cp bin/v3-idioms.so stage/same
	cp bin/v3-clean stage/worse
	lint 0 --write-baseline base.json stage
	cp base.json first.json
	lint 0 --baseline base.json --prune-baseline stage
	cmp base.json first.json

	cp bin/v3-clean stage/cured
	cp bin/gold stage/worse
	lint 1 --baseline base.json stage
	has out 'cured findings; --prune-baseline'
	cmp base.json first.json

	lint 1 --baseline base.json --prune-baseline stage
	has out 'out of the baseline'
	lint 1 --baseline base.json --format json stage
	holds '.summary.cured == 0 and ([.files[] | select(.findings | any(.severity == "error")).path] == ["stage/worse"])'
	has out 'the baseline has 100%'
	cp bin/gold stage/cured
	lint 1 --baseline base.json stage/cured

	lint 2 --prune-baseline stage
	has err 'needs --baseline'
}

test_what_was_not_checked_is_not_cured()
{
	lint 0 --max-frame-size 1K --write-baseline base.json bin/v3 bin/v3-idioms.so bin/gold
	cp base.json first.json
	head -c 30 bin/v2 >bin/gold
	lint 2 --baseline base.json --prune-baseline --ignore wrong-row bin/v3-idioms.so bin/gold
	lint 0 --baseline base.json --prune-baseline bin/v3
	cmp base.json first.json
}

run_tests
