#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What releases have promised about sframe-lint.
#
#   lint.sh SFRAME_LINT
set -euo pipefail
lint=$(realpath "${1:?the first argument is the sframe-lint to test}")
# shellcheck source=tests/promises/common.sh
. "$(dirname "$0")/common.sh"
use "$lint"
cp "$RELEASED/config-1.toml" .

test_command_lines()
{
	run_commands lint-commands.txt
}

test_rules()
{
	exits 0 sframe-lint --list-rules
	awk '{ print $1, $2 }' out >rules
	still_has lint-rules.txt rules
	exits 0 sframe-lint --fail-on never --select "$(released lint-rules.txt | cut -d ' ' -f 1 | paste -sd ,)" bin/v3
}

test_json()
{
	exits 2 sframe-lint --format json --max-frame-size 4096 bin missing
	mv out plain.json
	exits 1 sframe-lint --format json --config config-1.toml bin/v2-debug-info bin/v3-idioms.so
	json_facts plain.json out >facts
	still_has lint-json.txt facts
}

# The file selects its rules, so that a new rule adds no finding here.
test_config_file()
{
	exits 1 sframe-lint --format json --config config-1.toml bin/v2-debug-info bin/v3-idioms.so
	jq -r '(.files[] | .path as $path |
		(.findings[] | [$path, "found", .rule, .symbol]), (.waived[] | [$path, "waived", .rule, .symbol, .reason])),
		(.config.findings[] | ["config", "found", .rule]) | map(values) | join(" ")' out | sort >findings
	released config-1.txt | sort | diff -u - findings || fail "config-1.toml reads differently"
}

test_generated_table()
{
	exits 0 sframe-lint --fail-on never --format json "$RELEASED/table-v3.sframe"
	holds '.files[0] | .kernel.verdict == "accepted" and
		(.sframe | [.version, .functions, .rows, .bytes] == [3, 20, 52, 663])' ||
		fail "the header of table-v3.sframe reads differently: $(<out)"
	exits 0 sframe-lint --dump "$RELEASED/table-v3.sframe"
	sed -nE 's/ \(outermost frame\)//; s/ +/ /g
		s/^ \w+ at (0x\w+), ([0-9]+) bytes?(, flexible)?(, signal)?.*/function \1, \2\3\4/p
		s/^ (0x\w+ (CFA|RA)=)/\1/p' out >rows
	released table-v3.txt | diff -u - rows || fail "table-v3.sframe reads differently"
}

test_baseline()
{
	exits 0 sframe-lint --select 'no-*,wrong-row,uncovered-function' --fail-on warning \
		--baseline "$RELEASED/baseline-1.json" --format json bin/{gc-sections,v2,v3-idioms.so,objects.a}
	holds '.summary.baselined == 8' || fail "baseline-1.json reads differently: $(<out)"
}

# It is bin/lld-inline.so, with a loaded table. A later --fix must find that segment, and add no other.
test_fixed_file()
{
	cp "$RELEASED/fixed-1.so" .
	exits 0 sframe-lint --min-coverage 100 fixed-1.so
	exits 0 sframe-lint --fix fixed-1.so
	cmp fixed-1.so "$RELEASED/fixed-1.so"
	exits 0 sframe-lint --fix --sframe-version 2 fixed-1.so
	[ "$(readelf -lW fixed-1.so | grep -c LOAD)" -eq "$(readelf -lW "$RELEASED/fixed-1.so" | grep -c LOAD)" ] ||
		fail "fixed-1.so has gained a segment"
}

# It is bin/lld-inline.so too, with an unloaded table.
test_unloaded_table()
{
	exits 0 sframe-lint --min-coverage 100 --fail-on warning "$RELEASED/unloaded-1.so"
}

# It is subjects/steps/frames-x86_64.S, whose table has saves and the extensions of version 2.
test_unloaded_table_of_version_2()
{
	exits 0 sframe-lint "$RELEASED/unloaded-2.so"
	sframe-lint --dump "$RELEASED/unloaded-2.so" >dump
	grep -q 'CFA=r12+16' dump || fail "a rule is missing"
}

# It is the workload "frames", whose wrong CFI that release corrected in its own way, or not at all.
test_unloaded_table_with_corrections()
{
	exits 0 sframe-lint "$RELEASED/unloaded-1-corrected"
	cp "$RELEASED/unloaded-1-corrected" fixed
	exits 0 sframe-lint --fix fixed
	exits 0 sframe-lint --fail-on warning --select contradicts-code,wrong-row fixed
}

run_tests
