#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --fix on what each toolchain makes. readelf and the programs themselves are the judges.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
# In Debian 12 it has only a name with its version.
BOLT=$(command -v llvm-bolt || echo llvm-bolt-16)
need ld.gold ld.lld mold musl-gcc rustc go "$BOLT" eu-strip llvm-strip patchelf gdb
READELF=$("$ROOT/scripts/get-binutils" 2.46.1)/readelf
READELF_V2=$("$ROOT/scripts/get-binutils" 2.45.1)/readelf
RUNTIMES=$ROOT/tests/selftests/subjects/runtimes

probe()
{
	gcc -O2 "$INPUTS/probe.c" "$@"
}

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

# fixes FILE [OPTION...]
fixes()
{
	local file=$1
	shift

	loaded "$file" >before
	cp "$file" twin
	lint 0 --fix "$@" "$file"
	has out "$file: fixed: "
	lacks out 'warning: SFrame has'
	lacks out '[load-layout]'
	loaded "$file" | diff before - || fail "$file: code or data has changed"
	"$READELF" -aW "$file" >dump 2>complaints
	has dump GNU_SFRAME
	[ ! -s before ] || "$READELF" --sframe "$file" >dump 2>>complaints
	"$READELF" -aW twin 2>&1 >/dev/null | diff - complaints || fail "readelf complains of $file"

	lint 0 --fix "$@" twin
	cmp "$file" twin || fail "$file: the result is not reproducible"
	lint 0 --fix "$@" "$file"
	has out 'nothing to fix'
	cmp "$file" twin || fail "$file: a second run changed it"
}

runs()
{
	[ "$("$@" 1)" = $'sum 5007\nheaders in place' ] || fail "$*: $("$@" 1 2>&1)"
}

test_fixtures()
{
	local name

	for name in gc-sections gold lld-inline.so mixed-generations section-removed v1 v1-ibt-overlap \
		v1-idioms.so v2-stripped v3-idioms.so v3-no-section-headers; do
		fixes "bin/$name"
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
			fixes program
			runs ./program
		done
		probe -fuse-ld="$linker" -shared -fPIC -o libprobe.so
		fixes libprobe.so
		gcc -fuse-ld="$linker" libprobe.so -Wl,-rpath,"$PWD" -o program
		[ "$(./program)" = 'sum 5007' ] || fail "the library from $linker does not work"
	done
	probe -static-pie -o program
	fixes program
	runs ./program
}

test_no_section_headers()
{
	probe -o program
	llvm-objcopy --strip-sections program removed
	cp program unlinked
	dd status=none if=/dev/zero of=unlinked bs=1 seek=40 count=8 conv=notrunc
	dd status=none if=/dev/zero of=unlinked bs=1 seek=60 count=4 conv=notrunc
	for file in removed unlinked; do
		fixes "$file"
		runs "./$file"
	done
}

test_other_languages()
{
	rustc -O "$RUNTIMES/spin.rs" -o rust
	lint 1 rust
	has out 'No flag makes rustc write SFrame'
	lacks out gsframe
	fixes rust
	./rust

	GOCACHE=$PWD/cache go build -o go "$ROOT/tests/unit/gen/inputs/hello.go"
	lint 1 go
	has out "No flag makes Go's toolchain write SFrame"
	lacks out gsframe
	fixes go
	has out '% of code covered'
	./go

	g++ -O2 -static "$ROOT/tests/selftests/subjects/throws.cpp" -o throws
	fixes throws
	./throws 20
}

test_bolt()
{
	probe -Wa,--gsframe -Wl,-q -o linked
	"$BOLT" --lite=0 linked -o program >log 2>&1
	lint 1 --format json program
	holds '.files[0] | .coverage.percent == 0 and all(.findings[] | select(.rule == "only-plt"); .fix | test("BOLT"))'
	fixes program
	[ "$(./program)" = 'sum 5007' ] || fail "the program from BOLT does not work"
}

test_dynamic_loaders()
{
	musl-gcc -O2 "$INPUTS/probe.c" -o musl-program
	probe -o program
	for file in program musl-program; do
		cp "$(patchelf --print-interpreter "$file")" loader
		fixes loader
		[ "$(./loader "./$file")" = 'sum 5007' ] || fail "the loader cannot be run"
		patchelf --set-interpreter "$PWD/loader" "$file"
		[ "$("./$file")" = 'sum 5007' ] || fail "the loader cannot be loaded"
		strip loader 2>log
		lint 0 loader
		has out '[load-layout]'
		fixes loader
		[ "$("./$file")" = 'sum 5007' ] || fail "the stripped loader was not repaired"
	done
}

test_large_bss()
{
	probe -DBSS_BYTES=$((1 << 29)) -o program
	fixes program
	runs ./program
	[ "$(stat -c %s program)" -lt 100000 ] || fail "the file grew with its .bss"
	strip program
	runs ./program

	# This linker leaves no gap for the headers.
	probe -DBSS_BYTES=$((1 << 25)) -fuse-ld=lld -o program
	lint 0 --fix program
	runs ./program
	[ "$(stat -c %b program)" -lt 2000 ] || fail "the padding takes room on the disk"
}

test_version_2()
{
	local size

	probe -static -o program
	fixes program --sframe-version 2
	runs ./program
	"$READELF_V2" --sframe program >dump 2>complaints
	has dump SFRAME_VERSION_2
	[ ! -s complaints ] || fail "$(<complaints)"
	awk '/func idx/ { plain = 0 } $1 == "STARTPC" { plain = 1 }
		plain && $2 ~ /^[sf]p\+[0-9]/ { sub(/^0+/, "", $1); sub(/\+0$/, "", $2); print $1, $2 }' dump >theirs
	lint 0 --dump program
	sed -nE 's/^ +0x(\w+) +CFA=r([^ ]+).*/\1 \2/; T; s/bp/fp/; p' out | diff theirs -

	size=$(stat -c %s program)
	lint 0 --fix program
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
	lint 0 --fix pie fixed-address lld libprobe.so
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
				fixes "after/$file"
				runs "after/$file"
			else
				runs "after/$file"
			fi
		done
	done
}

test_debug_files_still_match()
{
	local id

	for id in sha1 none; do
		probe -g -Wl,--build-id=$id -o program
		objcopy --only-keep-debug program program.debug
		objcopy --strip-all --add-gnu-debuglink=program.debug program
		fixes program
		gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'info line sum' program >out 2>&1
		has out 'probe.c" starts at address'
	done
}

test_wrong_cfi_is_corrected()
{
	printf '%s\n' '.globl f' '.type f,@function' 'f: .cfi_startproc' 'push %rbx' nop 'pop %rbx' ret \
		.cfi_endproc '.size f,.-f' >f.s
	gcc -shared -nostdlib -Wa,--noexecstack f.s -o f.so
	fixes f.so
	lint 0 --fail-on note --lookup "$(nm f.so | awk '$3 == "f" { sub(/0$/, "1", $1); print $1 }')" f.so
	has out 'CFA=rsp+16'
	lint 0 --fail-on note f.so
}

run_tests
