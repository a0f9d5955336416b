# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Makes packages of a tree, and compares what is found in each.
# shellcheck source=tests/lint/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

make_tree()
{
	mkdir -p tree/usr/{bin,lib,share}
	cp bin/gold tree/usr/bin/app
	ln tree/usr/bin/app tree/usr/bin/app-too
	cp bin/v3-idioms.so 'tree/usr/lib/libé.so'
	cp bin/objects.a tree/usr/lib
	ln -s 'libé.so' tree/usr/lib/liblink.so
	echo text >tree/usr/share/notes
}

# make_deb TREE PACKAGE [COMPRESSION]
make_deb()
{
	cp -a "$1" deb-root
	mkdir -m 755 deb-root/DEBIAN
	printf '%s\n' 'Package: app' 'Version: 1' 'Architecture: all' 'Maintainer: none' \
		'Description: none' >deb-root/DEBIAN/control
	dpkg-deb -Z"${3:-xz}" --build deb-root "$2" >/dev/null
	rm -r deb-root
}

# All that a report says of each file, by its path in the tree or the package.
findings_in()
{
	"$LINT" --format json "$@" | jq -S --arg top "$1/" '[.files[] | select(.kernel) |
		.name = (if .path | startswith($top) then (.path | ltrimstr($top)) +
			(if .member then "(\(.member))" else "" end) else .member end) |
		del(.path, .member)]'
}

# same_as_tree TREE PACKAGE...
same_as_tree()
{
	local package

	findings_in "$1" >expected || true
	[ "$(jq length expected)" -gt 0 ] || fail "there is no ELF file in $1"
	for package in "${@:2}"; do
		findings_in "$package" >found || true
		diff expected found || fail "$package differs from $1"
	done
}
