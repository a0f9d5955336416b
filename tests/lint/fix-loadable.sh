#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --fix --loadable, which adds program headers.
set -euo pipefail
# shellcheck source=tests/lint/fix-common.sh
. "$(dirname "$0")/fix-common.sh"
need ld.gold ld.lld mold musl-gcc go eu-strip llvm-strip patchelf
READELF_V2=$("$ROOT/scripts/get-binutils" 2.45.1)/readelf

# Each loaded section but the table: its name, address, offset, size and content.
loaded()
{
	local name address offset size

	"$READELF" -SW "$1" | awk '{ sub(/.*\] /, "") }
		$7 ~ /A/ && $1 != ".sframe" && $2 != "NULL" && $2 != "NOBITS" { print $1, $3, $4, $5 }' |
		while read -r name address offset size; do
			echo "$name $address $offset $(dd status=none if="$1" iflag=skip_bytes,count_bytes \
				skip=$((16#$offset)) count=$((16#$size)) | cksum)"
		done
}

# loads FILE [OPTION...]
loads()
{
	fixes_once "$1" --loadable "${@:2}"
	lacks out '[load-layout]'
	loaded original >before
	loaded "$1" | diff before - || fail "$1: code or data has changed"
	"$READELF" -lW "$1" >dump
	has dump GNU_SFRAME
	[ ! -s before ] || "$READELF" --sframe "$1" 2>&1 >/dev/null | diff /dev/null -
}

test_fixtures()
{
	local name

	for name in gc-sections gold lld-inline.so mixed-generations section-removed v1 v1-ibt-overlap \
		v1-idioms.so v2-stripped v3-idioms.so; do
		loads "bin/$name"
	done
}

test_linkers()
{
	local linker flags

	for linker in bfd gold lld mold; do
		for flags in '' -no-pie -static -s -Wa,--gsframe '-Wa,--gsframe -Wl,-q' -Wl,-z,noseparate-code; do
			[ "$linker$flags" != gold-Wl,-z,noseparate-code ] || continue
			read -ra flags <<<"$flags"
			probe -fuse-ld="$linker" "${flags[@]}" -o program
			loads program
			runs ./program
		done
		probe -fuse-ld="$linker" -shared -fPIC -o libprobe.so
		loads libprobe.so
		gcc -fuse-ld="$linker" libprobe.so -Wl,-rpath,"$PWD" -o program
		[ "$(./program)" = 'sum 5007' ] || fail "the library from $linker does not work"
	done
	probe -static-pie -o program
	loads program
	runs ./program
}

test_no_section_headers()
{
	local file

	probe -o program
	without_section_headers program
	for file in removed unlinked; do
		loads $file
		runs ./$file
	done
}

# Go's linker leaves room after the program headers.
test_headers_that_can_stay()
{
	GOCACHE=$PWD/cache go build -o go "$ROOT/tests/unit/gen/inputs/hello.go"
	loads go
	cmp -i 32 -n 8 original go || fail "the program headers have moved"
	./go
}

test_dynamic_loaders()
{
	musl-gcc -O2 "$INPUTS/probe.c" -o musl-program
	probe -o program
	for file in program musl-program; do
		cp "$(patchelf --print-interpreter "$file")" loader
		loads loader
		[ "$(./loader "./$file")" = 'sum 5007' ] || fail "the loader cannot be run"
		patchelf --set-interpreter "$PWD/loader" "$file"
		[ "$("./$file")" = 'sum 5007' ] || fail "the loader cannot be loaded"
		strip loader 2>log
		lint 0 loader
		has out '[load-layout]'
		loads loader
		[ "$("./$file")" = 'sum 5007' ] || fail "the stripped loader was not repaired"
	done
}

test_large_bss()
{
	probe -DBSS_BYTES=$((1 << 29)) -o program
	loads program
	runs ./program
	[ "$(stat -c %s program)" -lt 100000 ] || fail "the file grew with its .bss"
	strip program
	runs ./program

	# This linker leaves no gap for the headers.
	probe -DBSS_BYTES=$((1 << 25)) -fuse-ld=lld -o program
	cp program original
	lint 2 --fix --loadable program
	has err 'MiB of padding'
	cmp original program
}

test_version_2()
{
	local size

	probe -static -o program
	loads program --sframe-version 2
	runs ./program
	"$READELF_V2" --sframe program >dump 2>complaints
	has dump SFRAME_VERSION_2
	[ ! -s complaints ] || fail "$(<complaints)"
	# glibc refuses a row with no offsets, which this readelf prints so.
	lacks dump 'p+-1'
	awk '/func idx/ { plain = 0 } $1 == "STARTPC" { plain = 1 }
		plain && $2 ~ /^[sf]p\+[0-9]/ { sub(/^0+/, "", $1); sub(/\+0$/, "", $2); print $1, $2 }' dump >theirs
	lint 0 --dump program
	lacks out outermost
	sed -nE 's/^ +0x(\w+) +CFA=r([^ ]+).*/\1 \2/; T; s/bp/fp/; p' out | diff theirs -

	size=$(stat -c %s program)
	lint 0 --fix --loadable program
	has out 'its table was of another version'
	lint 0 --fix --sframe-version 2 --format json program
	holds '.files[0] | .sframe.version == 2 and any(.fix.omissions[]; .reason | test("only version 3"))'
	[ "$(stat -c %s program)" -eq "$size" ] || fail "each rewrite makes the file larger"
}

test_tools_afterwards()
{
	local tool file

	probe -g -o pie
	probe -g -no-pie -o fixed-address
	probe -g -fuse-ld=lld -o lld
	probe -g -shared -fPIC -o libprobe.so
	gcc libprobe.so -Wl,-rpath,"$PWD/after" -o user
	lint 0 --fix --loadable pie fixed-address lld libprobe.so
	mkdir after
	for tool in strip "${READELF%readelf}strip" eu-strip llvm-strip 'patchelf --set-rpath /a/long/new/path'; do
		read -ra tool <<<"$tool"
		for file in pie fixed-address lld libprobe.so; do
			cp "$file" after
			"${tool[@]}" "after/$file" 2>log
			lint 0 --min-coverage 100 "after/$file"
			if [ "$file" = libprobe.so ]; then
				[ "$(./user)" = 'sum 5007' ] || fail "${tool[0]} broke the library"
			elif [ "${tool[0]}" = patchelf ]; then
				[ "$("after/$file")" = 'sum 5007' ] || fail "patchelf broke $file"
			elif grep -q load-layout out; then
				[ "$("after/$file" 1)" = $'sum 5007\nheaders moved' ] || fail "${tool[0]} broke $file"
				loads "after/$file"
				runs "after/$file"
			else
				runs "after/$file"
			fi
		done
	done
}

test_each_kind_after_the_other()
{
	local file

	probe -o program
	without_section_headers program
	for file in program removed; do
		lint 0 --fix $file
		lint 0 --fix --sframe-version 2 --format json $file
		holds '.files[0] | .fix.reason == "not loadable" and .sframe.version == 2'
		lint 0 --fix --fail-on note --select no-sframe --format json $file
		holds '.files[0] | .fix.reason == "incomplete" and .sframe.version == 3'
		"$READELF" -lW $file >dump
		has dump GNU_SFRAME
		runs ./$file
	done
}

run_tests
