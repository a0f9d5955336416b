#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Ways in which a gate could pass, or fail, by accident.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
need ld.lld clang

build()
{
	gcc -O2 -Wa,--gsframe "$@"
}

test_no_usable_table_is_no_coverage()
{
	local file

	build -Wl,--gc-sections "$INPUTS/probe.c" -o collected
	build -fuse-ld=lld "$INPUTS/probe.c" -o lld
	gcc -O2 -s -fno-asynchronous-unwind-tables "$INPUTS/probe.c" -o bare
	head -c 8300 bin/v2 >cut-short
	for file in collected lld bare cut-short bin/{gold,section-removed,v2-partial-inline.o}; do
		lint 1 --select low-coverage --min-coverage 1 --format json "$file"
		holds '.files[0].coverage.percent == 0 and .summary.coverage.percent == 0'
	done
	lint 1 --select frame-too-large --max-frame-size 4096 bin/gc-sections
}

test_a_run_that_checks_nothing_fails()
{
	mkdir narrow debug
	gcc -m32 -c -x c - -o narrow/f.o <<<'int f(void) { return 1; }'
	lint 2 narrow
	has err 'narrow/f.o was skipped: it is not a 64-bit'
	cp bin/v3.debug debug
	lint 2 debug
	lint 0 debug/v3.debug
	lint 2 --min-coverage 90 debug/v3.debug
	lint 2 --exclude '*' bin/v3
	has err 'is excluded'
	build -flto -c "$INPUTS/probe.c" -o gcc.o
	clang -flto -c "$INPUTS/probe.c" -o clang.o
	for file in gcc.o clang.o; do
		lint 2 "$file" bin/v3
		has err '-flto'
	done
}

test_a_function_with_no_instructions()
{
	build -shared -x c - -o s.so <<<'int f(int x) { return x; } void never(void) { __builtin_unreachable(); }'
	lint 0 --min-coverage 100 s.so
	strip s.so
	lint 0 --min-coverage 100 s.so
	as --gsframe -o empty.o <<<$'.cfi_startproc\n.cfi_endproc'
	lint 0 --dump empty.o
	has out ' at 0x0, 0 bytes'
}

test_a_generated_table()
{
	cp "$ROOT/tests/promises/released/table-v3.sframe" table
	lint 0 table
	has out 'only its structure is checked'
	printf '\xff\xff' | dd status=none of=table bs=1 conv=notrunc \
		seek=$(($(readelf -lW table | awk '/SFRAME/ { print $2 }') + 42))
	lint 1 table
	has out '[function-data-bounds]'
}

test_version_4_cie()
{
	build -Wa,--gdwarf-cie-version=4 "$INPUTS/probe.c" -o program
	lint 0 --fail-on warning --min-coverage 100 program
}

test_a_signal_function_with_no_rows()
{
	printf '%s\n' 'f: .cfi_startproc' .cfi_signal_frame '.cfi_escape 0x10, 0x06, 0x02, 0x77, 0x08' \
		'.cfi_val_offset 7, 8' nop ret .cfi_endproc >f.s
	"$("$ROOT/scripts/get-binutils" 2.46.1)/as" --no-warn --gsframe f.s -o f.o
	lint 1 f.o
	has out 'a signal frame with no rows'
}

test_what_is_passed_over_is_counted()
{
	mkdir stage
	cp bin/v3 stage
	ar rcT stage/thin.a bin/v1.o
	tar -czf stage/all.tar.gz bin/gold
	ln -s ../bin/gold stage/link
	lint 0 stage
	has out '1 file checked, 3 passed over'
	lint 0 --verbose stage
	has out 'stage/link: passed over: it is a symbolic link'
	has out 'stage/thin.a: passed over: it is a thin archive'
	lint 0 --format json stage
	holds '.summary.passed_over == 3 and .passed_over[0].path == "stage/all.tar.gz"'
}

test_what_stands_for_a_library()
{
	mkdir lib
	cp bin/v3 "$(gcc -print-file-name=libc.so)" lib
	ar rc lib/libpthread.a
	lint 0 lib/*
	has out 'lib/libc.so: note: skipped: it is a linker script'
	has out 'lib/libpthread.a: note: skipped: it is an empty archive'
	lint 2 lib/libc.so
}

test_mixed_archives()
{
	ar rc same.a bin/v3-inline.o bin/v3-debug-info.o
	lint 0 same.a
	lacks out mixed-versions
	ar rc mixed.a bin/v1.o bin/v3-inline.o bin/v3-debug-info.o
	lint 0 mixed.a
	has out 'mixed.a(v1.o): warning: its SFrame is V1'

	"$("$ROOT/scripts/get-binutils" 2.45.1)/as" --gsframe -o later.o <<<$'.cfi_startproc\nret\n.cfi_endproc'
	ar rc revisions.a bin/v2-partial.o later.o
	lint 0 revisions.a
	has out '[mixed-versions]'
}

test_configuration_traps()
{
	echo 'min-coverage = 0.95' >fraction.toml
	lint 2 --config fraction.toml bin/v3
	has err 'fraction.toml:1: min-coverage is a percentage, from 0 to 100; for 95% write 95'
	lint 2 --min-coverage 0.95 bin/v3
	{ printf 'a.%.0s' {1..50000} && echo 'a = 1'; } >deep.toml
	lint 2 --config deep.toml bin/v3
	has err 'deep.toml:1: '
	printf "# %s\n[[waiver]]\nrule = '*'\nreason = \"\"\"\\\\\"\"\"\n%s\"\"\"\n" "$(printf '.%.0s' {1..200})"{,} >dots.toml
	lint 0 --config dots.toml bin/v3
}

test_advice()
{
	# advises FILE TEXT [UNWANTED]
	advises()
	{
		lint 1 "$1"
		grep '^  fix: ' out >cures
		has cures "$2"
		has cures '--fix'
		lacks cures "${3:-no such text}"
	}
	gcc -O2 "$INPUTS/probe.c" -o plain
	advises plain '-Wa,--gsframe' 'GNU ld'
	clang -O2 "$INPUTS/probe.c" -o clang
	advises clang -fno-integrated-as
	advises bin/gold 'gold does not merge'
	advises bin/section-removed '-R .sframe' gsframe

	objcopy -O binary -j .sframe bin/v1 table
	objcopy --add-section .sframe=table plain added
	advises added objcopy 'GNU ld'
	build -O0 "$INPUTS/probe.c" "$ROOT/tests/fixtures/src/sink.c" -o other
	objcopy -O binary -j .sframe other table
	objcopy --update-section .sframe=table bin/v1 replaced
	advises replaced objcopy 'binutils'
}

# Threads share a large file's functions. Every thousandth here has rows that are not its CFI's.
test_threads_find_what_one_does()
{
	local jobs

	awk 'BEGIN {
		for (n = 1; n <= 20000; n++) {
			printf ".type f%d, @function\nf%d:\n.cfi_startproc\n", n, n
			print "push %rbx\n.cfi_adjust_cfa_offset 8"
			if (n % 1000 == 0)
				print ".cfi_remember_state\nnop\n.cfi_adjust_cfa_offset 8\nnop\n" \
					".cfi_remember_state\nnop\n.cfi_adjust_cfa_offset 8\nnop\n" \
					".cfi_restore_state\nnop\n.cfi_restore_state\nnop"
			printf "pop %%rbx\n.cfi_adjust_cfa_offset -8\nret\n.cfi_endproc\n.size f%d, .-f%d\n", n, n
		}
		print ".section .note.GNU-stack, \"\", @progbits"
	}' | as --gsframe -o many.o
	ld -shared many.o -o many.so
	for jobs in 1 4; do
		lint 1 --jobs $jobs --format json many.so
		holds '[.files[0].findings[] | select(.rule == "wrong-row").symbol] == [range(1; 21) | "f\(.)000"]'
		mv out out.$jobs
	done
	cmp out.1 out.4
}

run_tests
