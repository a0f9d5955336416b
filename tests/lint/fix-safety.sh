#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What --fix keeps, and what it refuses. A full disk and a read-only folder need a guest.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
need setfattr setfacl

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
	ln bin/v1 bin/second
	refuses bin/v1 '2 hard links'
}

test_refusals()
{
	printf 'PK\5\6 an archive' >>bin/v1
	refuses bin/v1 '15 bytes of appended data'
	echo '~Module signature appended~' >>bin/v3-no-section-headers
	refuses bin/v3-no-section-headers 'appended data'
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
	lint 2 --fix --sframe-version 1 bin/v2
	lint 2 --fix --dump bin/v2
}

test_a_directory_has_only_its_linked_files_fixed()
{
	lint 1 --fix --format json bin
	holds '[.files[] | select(has("fix")) | .fix.outcome] | unique == ["fixed"]'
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
