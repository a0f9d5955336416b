#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a large build needs: baselines, waivers that last, and reports that their readers accept.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
VALIDATOR=$("$ROOT/scripts/get-program" sarif-validator)

# build OUTPUT BARE...: a library of three functions, of which those named have no SFrame.
build()
{
	local name flags

	for name in one two three; do
		echo "extern int g(int); int $name(int x) { return g(x) + ${PADDING:-0}; }" >"$name.c"
		flags=-Wa,--gsframe
		[[ " ${*:2} " != *" $name "* ]] || flags=-O2
		gcc -g -O2 -fPIC -fvisibility=hidden "$flags" -c "$name.c"
	done
	gcc -shared one.o two.o three.o -o "$1"
}

test_baseline()
{
	build lib.so one
	lint 1 --fail-on warning lib.so bin/gold
	lint 0 --fail-on warning --write-baseline known.json lib.so bin/gold
	lint 0 --fail-on warning --baseline known.json ./lib.so "$PWD/bin/gold"
	has out ' in the baseline'
	lint 1 --baseline known.json bin/gc-sections

	# Addresses move, and the findings are still the old ones.
	gcc -shared three.o two.o one.o -o lib.so
	lint 0 --fail-on warning --baseline known.json lib.so
	gcc -shared two.o one.o -o lib.so
	lint 0 --fail-on warning --baseline known.json lib.so
	build lib.so two
	lint 1 --fail-on warning --baseline known.json --format json lib.so
	holds '[.files[0].findings[] | select(.severity != "note") | .symbol] == ["two"]'
	build lib.so one two
	lint 1 --select no-sframe --baseline known.json lib.so
	has out '; the baseline has '

	cp known.json old.json
	lint 2 --write-baseline known.json lib.so missing
	cmp old.json known.json
	lint 2 --write-baseline lib.so lib.so
	lint 2 --baseline missing.json lib.so
	for text in '' '[]' '{"baseline": 2}' '{"baseline": 1, "files": [{"path": 1}]}'; do
		echo "$text" >bad.json
		lint 2 --baseline bad.json lib.so
		has err 'bad.json: is not a baseline'
	done
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' known.json; } >windows.json
	lint 0 --baseline windows.json bin/gold
}

test_waivers_survive_strip()
{
	local id

	build lib.so one
	printf '[[waiver]]\nrule = "uncovered-function"\nsymbol = "one"\n' >waive.toml
	lint 1 --config waive.toml --min-coverage 100 lib.so
	echo 'exclude-from-coverage = true' >>waive.toml
	waived()
	{
		lint 0 --config waive.toml --fail-on warning --min-coverage 100 --format json "$@"
		holds '.files[0] | .coverage.waived_bytes > 0 and
			(.waived[0] | .symbol == "one" and .source.line == 1 and (.source.file | endswith("one.c")))'
	}
	waived lib.so
	lint 0 --config waive.toml --select low-coverage --min-coverage 100 lib.so

	objcopy --only-keep-debug --compress-debug-sections=zstd lib.so lib.debug
	readelf -tW lib.debug >sections
	has sections ZSTD
	objcopy --strip-all --add-gnu-debuglink=lib.debug lib.so linked.so
	waived linked.so

	mkdir -p stage/usr/lib
	strip -o stage/usr/lib/lib.so lib.so
	lint 1 --config waive.toml --min-coverage 100 stage
	id=$(readelf -n lib.so | awk '/Build ID/ { print $3 }')
	install -D lib.debug "store/.build-id/${id::2}/${id:2}.debug"
	waived --debug-dir store stage/usr/lib/lib.so
	mv store stage/usr/lib/debug
	waived stage/usr/lib/lib.so

	PADDING=1000 build lib.so one
	objcopy --only-keep-debug lib.so lib.debug
	lint 1 --config waive.toml --min-coverage 100 linked.so
}

test_exclude_and_total()
{
	mkdir -p stage/{bin,third_party/deep}
	cp bin/v3 bin/v2 stage/bin
	cp bin/gold stage/third_party/deep
	lint 1 stage
	for pattern in third_party third_party/ ./stage/third_party 'third_*/*' gold "$PWD/stage/third_party"; do
		lint 0 --exclude "$pattern" stage
		has out '2 files checked, 1 passed over'
		lint 0 --exclude "$pattern" bin/v3 stage/third_party/deep/gold
	done
	lint 1 --exclude 'test_*' "$PWD/stage"
	lint 1 --format json stage
	holds '.summary.coverage.code_bytes == ([.files[].coverage.code_bytes] | add) and
		.summary.coverage.percent < .files[0].coverage.percent'
}

test_config_in_a_parent()
{
	mkdir -p build/deep
	printf 'exclude = ["gc-*"]\nbaseline = "known.json"\n' >.sframe-lint.toml
	lint 0 --write-baseline known.json bin/gold
	cd build/deep
	lint 0 --format json ../../bin/{gold,gc-sections}
	holds '.config.path == "../../.sframe-lint.toml" and .summary.baselined > 0'
	lint 1 --no-config ../../bin/gold
	mkdir ../.git
	lint 1 ../../bin/gold
}

test_text_beside_a_report()
{
	lint 1 --format junit -o report.xml bin/gold
	has out '[concatenated-tables]'
	xmllint --noout report.xml
	"$LINT" --format json -o /dev/stdout bin/v3 | jq -e .schema >/dev/null
}

test_junit()
{
	ar q twice.a bin/v1.o bin/v1.o 2>/dev/null
	lint 2 --format junit twice.a missing bin/v3.debug bin/gold
	xmllint --xpath 'concat(//testcase[1]/@name, "|", //testcase[2]/@name, "|", //error, //skipped, //failure)' out >text
	has text 'twice.a(v1.o)|twice.a(v1.o) #2|missing: cannot open'
	has text 'separate debug file'
	has text 'fix: gold does not merge'
}

test_sarif()
{
	mkdir src build
	echo 'int big(int i) { volatile char a[9000]; return a[i]; }' >src/s.c
	printf '[[waiver]]\nrule = "header-not-sorted"\n[[waiver]]\nrule = "wrong-row"\n' >.sframe-lint.toml
	report()
	{
		lint 1 --max-frame-size 4096 --select frame-too-large --format sarif "$@"
		holds '.runs[0].results[0] | .analysisTarget.uri == "build/s.so" and
			.locations[0].physicalLocation.artifactLocation.uri == "src/s.c"'
		jq .runs[0].results[0].partialFingerprints out >>"$WORK/fingerprints"
	}
	for source in ../src/s.c "$PWD/src/s.c" "-ffile-prefix-map=$PWD=. ../src/s.c"; do
		read -ra source <<<"$source"
		sed -i '1i int other(void);' src/s.c
		(cd build && gcc -O2 -mno-red-zone -Wa,--gsframe -g -shared "${source[@]}" -o s.so)
		report build/s.so
		report "$PWD/build/s.so"
		(cd build && report s.so)
	done
	[ "$(grep : "$WORK/fingerprints" | sort -u | wc -l)" -eq 1 ] || fail "$(<"$WORK/fingerprints")"

	cp bin/v1-idioms.so $'bin/odd {name} [\xff]'
	lint 2 --format sarif bin missing
	holds '.runs[0].results | all(.ruleId != "header-not-sorted") and
		all(.locations[0].physicalLocation.region.startLine >= 1) and
		(map(.partialFingerprints) | length == (unique | length))'
	mv out plain.sarif
	lint 1 --format sarif --include-waived bin
	holds 'any(.runs[0].results[]; .suppressions != [])'
	mv out waived.sarif
	validate()
	{
		DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 "$VALIDATOR" validate "$1" --level Error --rule-kind 'Sarif;Gh' >out
	}
	for file in plain.sarif waived.sarif; do
		validate $file
		lacks out ': error '
		# It is silent about a file that it cannot read at all.
		jq '.runs[0].results[0].ruleIndex = 999' $file >spoiled.sarif
		validate spoiled.sarif || true
		has out ': error SARIF1009'
	done
}

run_tests
