#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the later steps of a release do to a file that --fix has repaired.
set -euo pipefail
# shellcheck source=tests/lint/fix-common.sh
. "$(dirname "$0")/fix-common.sh"
need ld.gold ld.lld mold llvm-strip eu-strip eu-unstrip patchelf dwz gdb

# apply TOOL FILE
apply()
{
	case $1 in
	patchelf) patchelf --set-rpath "$PWD:/a/path/that/needs/more/room/than/there/is" "$2" ;;
	# It also fails for a file that has lost its debug information.
	dwz) dwz "$2" 2>log || grep -q 'section not present' log ;;
	*) "$1" "$2" ;;
	esac
}

# works FILE
works()
{
	local output

	[ "$1" != libprobe.so ] || set -- user
	output=$("./$1") || return
	[ "$output" = 'sum 5007' ]
}

# each_file LINKER: makes the files in ./plain, and fixed copies in ./fixed.
each_file()
{
	rm -rf plain fixed
	mkdir plain
	probe -g -fuse-ld="$1" -o plain/pie
	probe -g -fuse-ld="$1" -no-pie -o plain/fixed-address
	probe -g -fuse-ld="$1" -shared -fPIC -o plain/libprobe.so
	gcc -Lplain -lprobe -Wl,-rpath,"$PWD" -o user
	cp -r plain fixed
	lint 0 --fix fixed
}

# after FILE TOOL...: leaves the result here. Returns false if they spoil a plain file too.
after()
{
	local folder tool

	for folder in plain fixed; do
		cp "$folder/$1" .
		for tool in "${@:2}"; do
			apply "$tool" "$1" 2>log || { [ $folder = plain ] && return 1; } ||
				fail "$1: $tool fails, in: ${*:2}: $(<log)"
		done
		works "$1" || { [ $folder = plain ] && return 1; } || fail "$1 is broken after: ${*:2}"
	done
}

test_strip_dwz_and_patchelf_in_any_order()
{
	local linker order file kept

	for linker in bfd gold lld mold; do
		each_file $linker
		kept=0
		for order in {strip,dwz,patchelf}\ {strip,dwz,patchelf}\ {strip,dwz,patchelf}; do
			[[ $order == *strip* && $order == *dwz* && $order == *patchelf* ]] || continue
			read -ra order <<<"$order"
			for file in pie fixed-address libprobe.so; do
				after $file "${order[@]}" || continue
				lint 0 --min-coverage 100 $file
				kept=$((kept + 1))
			done
		done
		echo "$linker: $kept of 18 can take these tools at all"
		[ $kept -ge 6 ] || fail "too few files from $linker were tried"
	done
}

# These two drop the table with every other section that they do not know.
test_other_strips()
{
	local linker strip

	for linker in lld mold; do
		each_file $linker
		for strip in llvm-strip eu-strip; do
			after libprobe.so $strip patchelf || fail "$strip spoils a plain library from $linker"
		done
	done
}

test_undoing()
{
	probe -Wa,--gsframe -fuse-ld=gold -o program
	objcopy program plain
	fixes program
	objcopy -R .sframe program other
	runs ./other
	objcopy -R .sframe_unwind program
	cmp plain program
}

test_a_core_dump_has_the_build_id()
{
	probe -Wl,--build-id=0x0123456789abcdef -o program
	fixes program
	gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'break main' -ex run -ex 'gcore core' program >log 2>&1
	rm program
	eu-unstrip -n --core core >out
	has out 0123456789abcdef
}

test_code_that_changes_or_moves()
{
	local offset

	probe -o program
	fixes program
	offset=$((16#$(nm program | awk '$3 == "main" { print $1 }')))
	printf '\314' | dd status=none of=program bs=1 seek=$offset conv=notrunc
	lint 1 program
	has out '[stale-table]'
	lint 0 --fix program
	has out 'its table was for other code'

	objcopy --dump-section .sframe_unwind=table program
	probe -O1 -o other
	objcopy --add-section .sframe_unwind=table other
	lint 1 --format json other
	holds '.files[0].kernel.reason == "stale-table"'
}

run_tests
