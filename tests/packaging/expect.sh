# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

fail()
{
	echo "FAIL: $*" >&2
	exit 1
}

# expect WHAT FOUND EXPECTED
expect()
{
	[ "$2" = "$3" ] || fail "$1: found \"$2\", expected \"$3\""
}
