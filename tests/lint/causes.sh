#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Files for which the usual cause and cure would be wrong.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"

# signed FILE TEXT: as if that linker had made it.
signed()
{
	printf '%s\0' "$2" >comment
	objcopy --update-section .comment=comment "$1" signed
}

# bare OUTPUT FLAG...: a program that makes no system call
bare()
{
	echo 'void _start(void) { for (;;); }' | gcc -x c -nostdlib -static "${@:2}" - -o "$1"
}

test_linkers_that_merge_version_3()
{
	local mark

	gcc "$INPUTS/probe.c" -o plain
	for mark in 'mold 2.42.0 (compatible with GNU ld)' 'mold 2.100.1' 'Linker: Wild version 0.9'; do
		signed plain "$mark"
		lint 1 signed
		has out 'keeps only version 3'
		lacks out 'fuse-ld=bfd'
	done
	signed plain 'mold 2.5.0'
	lint 1 signed
	has out 'mold does not merge'
}

test_go_without_build_information()
{
	need go
	echo 'package main; func main() {}' >main.go
	GOCACHE=${SFRAME_BUILD:-$PWD}/go-cache CGO_ENABLED=0 go build -ldflags='-s -w -buildid=' -o app main.go
	objcopy --rename-section .go.buildinfo=.data.other app
	lint 1 app
	has out "Go's toolchain writes none"
	lint 0 --fix --min-coverage 95 app
	has out 'from .gopclntab'
}

test_code_that_no_process_runs()
{
	mkdir stage
	bare stage/vmlinux -fno-pie -mcmodel=kernel -Wl,-Ttext=0xffffffff81000000
	echo 'int f(void) { return 1; }' | gcc -x c -c - -o stage/driver.ko
	echo license=GPL >info
	objcopy --add-section .modinfo=info stage/driver.ko
	bare stage/stub.efi.elf
	objcopy --add-section .sbat=info stage/stub.efi.elf
	cp bin/v3-clean stage
	lint 0 --verbose stage
	has out 'vmlinux: note: skipped: it is a kernel,'
	has out 'driver.ko: note: skipped: it is a kernel module'
	has out 'stub.efi.elf: note: skipped: it is an EFI image'

	bare firmware
	lint 1 firmware
	has out 'it is firmware'
	lacks out --fix
}

test_a_packed_program()
{
	bare packed
	# UPX leaves no section headers, and puts its mark near the start.
	printf 'UPX!' | dd of=packed bs=1 seek=9 conv=notrunc status=none
	head -c 8 /dev/zero | dd of=packed bs=1 seek=40 conv=notrunc status=none
	head -c 4 /dev/zero | dd of=packed bs=1 seek=60 conv=notrunc status=none
	lint 1 packed
	has out 'it is packed by UPX'
	has out 'upx -d'
	lacks out --gsframe
}

test_no_advice_to_upgrade_to_what_is_in_use()
{
	lint 1 bin/v3-idioms.so
	lacks out 2.46
	lint 1 --select wrong-row bin/v1-idioms.so
	has out 'Use binutils 2.46'
}

test_one_figure_for_coverage()
{
	lint 0 --fix bin/gold
	[ "$(grep -v 'of all code' out | grep -c %)" -eq 1 ] || fail "not one figure in: $(<out)"
}

run_tests
