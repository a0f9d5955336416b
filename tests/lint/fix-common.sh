# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the tests of --fix. readelf and the programs themselves are the judges.
# shellcheck source=tests/lint/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
READELF=$("$ROOT/scripts/get-binutils" 2.46.1)/readelf

probe()
{
	gcc -O2 "$INPUTS/probe.c" "$@"
}

runs()
{
	[ "$("$@" 1)" = $'sum 5007\nheaders in place' ] || fail "$*: $("$@" 1 2>&1)"
}

# fixes_once FILE [OPTION...]: it also leaves the file as it was in ./original.
fixes_once()
{
	local file=$1
	shift

	cp "$file" original
	cp "$file" twin
	lint 0 --fix "$@" twin
	lint 0 --fix "$@" "$file"
	has out "$file: fixed: "
	lacks out 'warning: SFrame has'
	cmp "$file" twin || fail "$file: the result is not reproducible"
	diff <("$READELF" -aW original 2>&1 >/dev/null) <("$READELF" -aW "$file" 2>&1 >/dev/null) ||
		fail "readelf complains of $file"

	"$LINT" --fix "$@" twin >again
	has again 'nothing to fix'
	cmp "$file" twin || fail "$file: a second run changed it"
}

# The default kind, which leaves each loaded byte but e_shoff and e_shnum, at bytes 40 and 60.
fixes()
{
	local type offset size end=0

	fixes_once "$1"
	while read -r type offset _ _ size _; do
		[ "$type" != LOAD ] || [ $((offset + size)) -le $end ] || end=$((offset + size))
	done < <("$READELF" -lW original)
	{ cmp -n 40 original "$1" && cmp -i 48 -n 12 original "$1" && cmp -i 62 -n $((end - 62)) original "$1"; } ||
		fail "$1: a loaded byte has changed"
}

# without_section_headers FILE: makes ./removed and ./unlinked, as two kinds of tool would.
without_section_headers()
{
	llvm-objcopy --strip-sections "$1" removed
	cp "$1" unlinked
	dd status=none if=/dev/zero of=unlinked bs=1 seek=40 count=8 conv=notrunc
	dd status=none if=/dev/zero of=unlinked bs=1 seek=60 count=4 conv=notrunc
}
