#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# --fix on what each toolchain makes.
set -euo pipefail
# shellcheck source=tests/lint/fix-common.sh
. "$(dirname "$0")/fix-common.sh"
# In Debian 12 it has only a name with its version.
BOLT=$(command -v llvm-bolt || echo llvm-bolt-16)
need ld.gold ld.lld mold musl-gcc rustc go "$BOLT" llvm-objcopy patchelf gdb eu-elflint
RUNTIMES=$ROOT/tests/selftests/subjects/runtimes

test_fixtures()
{
	local name

	for name in gc-sections gold lld-inline.so mixed-generations section-removed v1 v1-ibt-overlap \
		v1-idioms.so v2-stripped v3-idioms.so; do
		fixes "bin/$name"
	done
}

test_linkers()
{
	local linker flags

	for linker in bfd gold lld mold; do
		for flags in '' -no-pie -s '-static -Wa,--gsframe'; do
			read -ra flags <<<"$flags"
			probe -fuse-ld="$linker" "${flags[@]}" -o program
			fixes program
			runs ./program
		done
	done
	probe -o program
	fixes program
	diff <(eu-elflint --gnu-ld original) <(eu-elflint --gnu-ld program)
	"$READELF" -SW program >out
	grep -qE '\.sframe_unwind +PROGBITS +0+ [0-9a-f ]+$' out || fail "the section is loaded: $(<out)"
}

test_no_section_headers()
{
	local file

	probe -o program
	without_section_headers program
	for file in removed unlinked; do
		fixes $file
		strip $file 2>log || true
		runs ./$file
		lint 0 $file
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
	local file

	musl-gcc -O2 "$INPUTS/probe.c" -o musl-program
	probe -o program
	for file in program musl-program; do
		cp "$(patchelf --print-interpreter $file)" loader
		fixes loader
		strip loader
		lint 0 loader
		patchelf --set-interpreter "$PWD/loader" $file
		[ "$(./$file)" = 'sum 5007' ] || fail "the loader of $file does not work"
	done
}

# OpenSSL's assembly keeps the old stack pointer in a slot, which no standard row can say.
test_rules_beyond_standard_sframe()
{
	cp "$(gcc -print-file-name=libcrypto.so)" library
	lint 0 --fix --format json library
	holds '.files[0].fix.omissions | all(.reason | test("standard") | not)'
	lint 0 --dump library
	grep -qE 'CFA=\[rsp\+[0-9]+\]\+8' out || fail "no rule has a CFA in a slot"
}

test_a_function_that_runs_into_the_next_section()
{
	local kind

	printf '%s\n' '.globl f' '.type f,@function' 'f: push %rbx' 'call g' \
		'.section .fini,"ax"' 'pop %rbx' ret 'g: ret' >f.s
	gcc -shared -nostdlib -s -Wa,--noexecstack f.s -o f.so
	printf '%s\n' '#include <stdlib.h>' 'int main(void) { exit(0); }' >main.c
	musl-gcc -O2 -static -s main.c -o program
	for kind in --fix '--fix --loadable'; do
		read -ra kind <<<"$kind"
		cp f.so program bin
		lint 0 "${kind[@]}" bin/f.so bin/program
		has out '2 fixed'
		bin/program
	done
}

test_large_bss()
{
	probe -DBSS_BYTES=$((50 << 20)) -fuse-ld=lld -o program
	fixes program
	runs ./program
	[ "$(stat -c %s program)" -lt 100000 ] || fail "the file grew with its .bss"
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
