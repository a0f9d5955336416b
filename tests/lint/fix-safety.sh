#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What --fix keeps, and what it refuses. A full disk and a read-only folder need a guest.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
need setfattr setfacl llvm-objcopy

# refuses FILE CAUSE
refuses()
{
	local before

	before=$(cksum <"$1"; stat -c '%i %y' "$1"; ls -A bin)
	lint 2 --fix "$1"
	has err "$1: left as it was: "
	has err "$2"
	[ "$(cksum <"$1"; stat -c '%i %y' "$1"; ls -A bin)" = "$before" ] || fail "$1 was touched"
}

test_attributes()
{
	local before

	describe()
	{
		stat -c '%a %u %g' bin/gold bin/v1
		getfattr -d -m - bin/gold bin/v1
	}
	setfattr -n user.origin -v build bin/gold
	setfacl -m u:12345:r bin/gold
	setfacl -d -m u:54321:rwx bin
	if [ "$(id -u)" -eq 0 ]; then
		chown 1234:5678 bin/gold
		setcap cap_net_raw=p bin/gold
	fi
	chmod 6551 bin/gold
	before=$(describe)
	lint 0 --fix bin/gold bin/v1
	has out '2 fixed'
	[ "$(describe)" = "$before" ] || fail "$(describe)"
}

test_links()
{
	ln -s gold bin/link
	ln -s "$PWD/bin/gold" absolute
	lint 0 --fix --jobs 4 bin/link bin/gold absolute
	has out '3 files checked, 1 fixed'
	[ -L bin/link ] || fail "the link was replaced"
	ln bin/gold other-name
	lint 0 --fix bin/gold
}

test_hard_links()
{
	mkdir -p target/deps
	ln bin/gold target/app
	ln bin/gold target/deps/app-1
	ln -s app target/link
	refuses bin/gold '3 hard links, 2 of them outside'
	lint 2 --fix target target/link target/../target/app
	has err '3 hard links, 1 of them outside'
	cmp target/app "$ROOT/tests/fixtures/bin/gold"

	lint 0 --fix --jobs 4 target bin/gold
	has out '3 fixed'
	[ "$(stat -c '%i %h' bin/gold target/app target/deps/app-1 | uniq | cut -d ' ' -f 2)" = 3 ] ||
		fail "they are no longer links"
	[ -z "$(find . -name '*.tmp')" ] || fail "a file was left"
}

test_dry_run()
{
	local before

	before=$(stat -c '%n %i %z' bin/*)
	lint 0 --fix --dry-run bin/gold bin/v3-clean
	has out 'bin/gold: would fix: its table is unusable'
	has out '1 would be fixed'
	lint 1 --fix --dry-run --format json bin
	[ "$(stat -c '%n %i %z' bin/*)" = "$before" ] || fail "a file was touched"
	jq '.files | map(if .fix.outcome == "would-fix" then .fix.outcome = "fixed" else . end)' out >foreseen
	lint 1 --fix --format json bin
	jq .files out | diff foreseen -
	lint 2 --dry-run bin/gold
	lint 2 --fix --dry-run --write-baseline baseline bin/gold
}

test_a_file_that_passes_is_left_alone()
{
	gcc -O2 -Wa,--gsframe "$INPUTS/probe.c" -o program
	cp program original
	lint 0 --fix program
	has out 'nothing to fix'
	cmp program original
	lint 0 --fix --fail-on never --select frame-too-large bin/gold
	has out 'fixed: '
}

test_what_never_runs_in_a_process_is_left_alone()
{
	local file

	mkdir other
	echo 'int f(int x) { return x + 1; } void _start(void) { for (;;) f(1); }' >bare.c
	gcc -nostdlib -static -Wl,-Ttext=0x8000 bare.c -o other/firmware
	gcc -nostdlib -static -mcmodel=kernel -fno-pie -Wl,-Ttext=0xffffffff81000000 bare.c -o other/kernel
	echo license=GPL >text
	gcc -c bare.c -o other/module
	objcopy --add-section .modinfo=text other/module
	gcc -nostdlib -shared bare.c -o other/EFI
	objcopy --add-section .reloc=text other/EFI
	gcc "$INPUTS/probe.c" -o program
	llvm-objcopy --strip-sections program other/UPX
	printf 'UPX!' | dd status=none of=other/UPX bs=1 seek=900 conv=notrunc
	cp -r other before

	lint 1 --fix other
	mv out all
	for file in firmware kernel module EFI UPX; do
		grep -q "^other/$file: left alone: it is .*$file" all || fail "no reason for $file: $(<all)"
		lint 2 --fix --loadable other/$file
		grep -q "left as it was: is .*$file" err || fail "no reason for $file: $(<err)"
	done
	diff -r before other

	objcopy --target efi-app-x86_64 other/firmware image
	lint 2 --fix image
	has err 'is an EFI image'
}

test_the_report_overwrites_no_binary()
{
	local output

	cp bin/gold copy
	for output in copy bin/gold bin/objects.a; do
		lint 2 --fix bin/gold -o $output
		has err 'names the report'
	done
	lint 2 --fix bin -o bin/v1
	lint 2 --fix bin/gold --write-baseline copy
	lint 2 --fix bin/gold -o missing/report
	cmp copy bin/gold
	diff -r bin "$ROOT/tests/fixtures/bin"
}

test_refusals()
{
	printf 'PK\5\6 an archive' >>bin/v1
	refuses bin/v1 '15 bytes of appended data'
	llvm-objcopy --strip-sections bin/gc-sections
	echo '~Module signature appended~' >>bin/gc-sections
	refuses bin/gc-sections 'appended data'
	echo signed >signature
	objcopy --add-section .signature=signature bin/v2
	refuses bin/v2 'the section .signature'
	setfattr -n user.ima -v 0x0302 bin/v2-relative
	refuses bin/v2-relative 'the attribute user.ima'
	cp signature bin/.gold.hmac
	refuses bin/gold .gold.hmac
	truncate -s -100 bin/v3
	refuses bin/v3 'cut short'
	refuses bin/v1.o 'is an object file'
	refuses bin/objects.a 'is an archive'
	refuses bin/aarch64-be.so 'cannot be written'
	lint 2 --fix --format junit bin/v1
	has out 'could-not-fix'
	lint 2 --sframe-version 2 bin/v2
	lint 2 --loadable bin/v2
	lint 2 --fix --sframe-version 1 bin/v2
	lint 2 --fix --dump bin/v2
}

test_a_directory_has_only_its_linked_files_fixed()
{
	lint 1 --fix --format json bin
	holds '[.files[] | select(has("fix")) | .fix.outcome] | unique == ["fixed", "unchanged"]'
	holds 'all(.files[] | select(has("fix")); all(.findings[]; .severity != "error"))'
	diff -rq bin "$ROOT/tests/fixtures/bin" | grep -E '\.(o|a|debug) |aarch64-be|Only' >changed || true
	[ ! -s changed ] || fail "$(<changed)"
}

test_interruptions()
{
	local status=0

	gcc -shared -fPIC "$INPUTS/die_in.c" -o die.so
	ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/die.so "$LINT" --fix bin/gold || status=$?
	[ "$status" -eq 137 ] || fail "exit $status, and no kill"
	(
		ulimit -f 4
		lint 2 --fix bin/gold
		has err 'File too large'
	)
	diff -r bin "$ROOT/tests/fixtures/bin"
}

run_tests
