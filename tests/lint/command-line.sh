#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# sframe-lint as a pipeline sees it: exit statuses, streams and formats.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"

test_text()
{
	lint 0 bin/v2-debug-info
	has out 'bin/v2-debug-info: ./frames.c:38: realigned_frame+0x0: warning: '
	has out 'kernel: accepted'
	has out '1 file checked: 0 errors, 2 warnings, 2 notes'
	lacks out $'\033'
	lacks out 'wrong-plt-row'
	lint 0 --verbose bin/v2
	has out '[wrong-plt-row]'
	has out '[uncovered-startup]'
	lint 1 --fail-on note bin/v2
	has out '[uncovered-startup]'
	lint 0 bin/v3
	[ "$(wc -l <out)" -eq 1 ] || fail "a clean file takes more than a line: $(<out)"
	lint 0 --color always bin/v2
	has out $'\033[1;35mwarning:'
	lint 1 --max-frame-size 0 bin/v3-inline.o
	has out 'shapes::twice(int)+0x0: error: the stack frame is 8 bytes'
	lint 1 bin/mixed-generations
	has out '... and 2 more'
	lint 1 --verbose bin/mixed-generations
	has out 'sink+0x0'
	lint 0 --quiet bin/v2
	[ ! -s out ] || fail "--quiet printed a warning"
}

test_paths_that_cannot_be_checked()
{
	local path

	mkfifo fifo
	mkdir empty
	: >no-bytes
	echo text >text
	head -c 20 bin/v2 >cut-short
	ln -s loop loop
	ar rcT thin.a bin/v1.o
	for path in missing fifo /dev/zero no-bytes text cut-short loop thin.a; do
		lint 2 "$path" bin/gold
		has err "sframe-lint: $path: "
		[ "$(wc -l <err)" -eq 1 ] || fail "more than one message for $path"
		has out '[concatenated-tables]'
	done
	lint 2 empty
	has err 'empty: has no ELF file'
	lint 2 --format json cut-short
	holds '.files[0] | .status == "failed" and .kernel.reason == "not-elf"'
}

test_directories()
{
	mkfifo bin/fifo
	echo text >bin/text
	ln -s . bin/loop
	lint 1 --jobs 1 bin
	mv out serial
	lint 1 --jobs 8 bin
	cmp serial out || fail "the output depends on --jobs"
	[ ! -s err ] || fail "a file that is not ELF drew a message: $(<err)"
	has out 'bin/objects.a(built-without-sframe.o): error: '
}

test_json()
{
	lint 1 --format json bin/v3-idioms.so bin/gold bin/aarch64-be.so bin/v1.o
	holds '.schema == 1 and .summary.errors == 5'
	holds '.files[0].findings[0] | [.rule, .severity, .function, .offset, .found, .expected] ==
		["wrong-row", "error", "nested_remember", 5, "CFA=rsp+24", "CFA=rsp+16"]'
	holds '[.files[].kernel.reason] == ["ok", "no-segment", "elf-machine", "not-elf"]'
	holds '[.files[].kernel | has("note")] == [false, false, true, true]'
	holds '.files[0].kernel | .verdict == "accepted" and .table_bytes > 0 and .functions == 18'
}

test_sarif_and_junit()
{
	printf '[[waiver]]\nrule = "wrong-plt-row"\nreason = "the linker"\n' >waive.toml
	lint 2 --config waive.toml --include-waived --format sarif bin/v2-debug-info missing
	holds '.version == "2.1.0" and (.runs[0].invocations[0].executionSuccessful | not)'
	holds '.runs[0] | [.tool.driver.rules[.results[].ruleIndex].id] == [.results[].ruleId]'
	holds '.runs[0].results[0].locations[0].physicalLocation.region.startLine == 38'
	holds '.runs[0].results[-1].suppressions[0].justification == "the linker"'

	lint 2 --format junit bin/v2 bin/gold bin/v3.debug missing
	xmllint --xpath 'concat(count(//testcase), //failure/@type, count(//skipped), //@errors)' \
		out >counts
	has counts 4concatenated-tables11
}

test_hostile_names()
{
	local name=$'<a&"\033[2J\xff>'

	objcopy --redefine-sym "nested_remember=$name" bin/v1-idioms.so "$name"
	lint 1 "$name"
	lacks out $'\033'
	has out '<a&"\x1b[2J\xff>+0x4'
	lint 1 --format json "$name"
	holds '.files[0] | .path == .findings[7].symbol'
	lint 1 --format sarif "$name"
	holds '.runs[0].results[0].analysisTarget.uri == "%3Ca%26%22%1B%5B2J%FF%3E"'
	lint 1 --format junit "$name"
	xmllint --noout out
}

test_output_file()
{
	lint 1 --format json -o report bin/gold
	has report '"schema": 1'
	lint 2 -o missing/report bin/v2
	lint 2 -o bin/v2 bin/v2
	cmp bin/v2 "$ROOT/tests/fixtures/bin/v2"
	lint 1 --format json -o - bin/gold
	holds '.schema == 1'
	[ ! -e ./- ] || fail "there is a file named -"
	echo first >log
	"$LINT" -o /dev/stdout bin/v2 >>log
	has log first
	has log '1 file checked'
	if "$LINT" bin/v2 >/dev/full 2>err; then
		fail "a report that was lost gave exit 0"
	fi
}

test_policy()
{
	local mistake

	echo 'min-coverage = 90' >.sframe-lint.toml
	lint 1 bin/v2
	lint 0 --no-config bin/v2
	lint 0 --min-coverage 65.11 bin/v2
	lint 1 --min-coverage 65.12 bin/v2
	lint 0 --ignore wrong-row,low-coverage bin/v2 bin/v3-idioms.so
	lint 1 --select 'wrong-*' --fail-on warning bin/v2
	lint 1 --select wrong-row --max-frame-size 4096 bin/v2
	rm .sframe-lint.toml
	for mistake in '--select nothing' '--fail-on bad' '--min-coverage 101' '--max-frame-size -1' \
		'--format xml' '--config missing' '--dump --format json' '--lookup xyz' --unknown; do
		read -ra mistake <<<"$mistake"
		lint 2 "${mistake[@]}" bin/v2
		has err 'sframe-lint: '
	done
	lint 2
}

test_explanations()
{
	local flag

	lint 0 --list-rules
	has out 'no-sframe '
	lint 0 --explain no-sframe
	has out 'KEEP(*(.sframe))'
	lint 2 --explain nothing
	lint 0 --help
	sed 's/\\-/-/g' "$ROOT/Documentation/man/sframe-lint.1" >page
	grep -oE -- '--[a-z-]+' out | while read -r flag; do
		has page "$flag"
	done
}

# The host's readelf can print version 1, and is the judge of it.
test_dump_and_lookup()
{
	local name

	readelf --sframe bin/v1-idioms.so |
		awk '$2 ~ /^[sf]p\+/ { sub(/^0+/, "", $1); sub(/\+0$/, "", $2); print $1, $2 }' >theirs
	lint 0 --dump bin/v1-idioms.so
	sed -nE 's/^ +0x(\w+) +CFA=r([^ ]+).*/\1 \2/; T; s/bp/fp/; p' out >ours
	has ours 'sp+16'
	diff theirs ours
	for name in v2 v2-relative v3 gold v2-partial.o; do
		lint 0 --dump "bin/$name"
		has out 'CFA=rsp+70016 RA=[CFA-8] FP=same'
	done
	lint 1 --dump bin/gc-sections

	lint 0 --lookup 0x401210 --lookup 40103b bin/v3-clean
	has out '(realigned_frame+0x20): CFA=[rbp-8] RA=[CFA-8] FP=[rbp]'
	has out '(.plt+0x1b): CFA=rsp+16'
	lint 1 --lookup 0 bin/v3-clean
	lint 1 --lookup 1000 bin/gold
	has out '[no-segment]'
}

run_tests
