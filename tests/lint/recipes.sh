#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the manual's recipes exactly as it prints them, and checks what each would ship.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
need dh rpmbuild meson cargo
PATH=${LINT%/*}:$PATH

# recipe HEADING: the first block of code under it
recipe()
{
	awk -v heading="### $1" '$0 == heading { found = 1 }
		found && /^```/ { if (inside++) exit; next } inside' "$ROOT/Documentation/lint-recipes.md"
}

logged()
{
	"$@" >log 2>&1 || fail "$*: $(<log)"
}

make_sources()
{
	cp "$ROOT"/tests/fixtures/src/{frames,sink}.c .
	# shellcheck disable=SC2016 # These are make's variables.
	printf '%s\n\t%s\n' app: '$(CC) -g -O2 frames.c sink.c -o app' \
		install: 'install -D app $(DESTDIR)/usr/bin/app' >Makefile
}

test_debhelper()
{
	mkdir -p source/debian
	cd source
	make_sources
	printf '%s\n' 'Source: app' 'Maintainer: none <none@example.org>' 'Rules-Requires-Root: no' \
		'Build-Depends: debhelper-compat (= 13)' '' 'Package: app' 'Architecture: any' \
		'Description: none' >debian/control
	printf '%s\n' 'app (1) unstable; urgency=low' '' '  * None.' '' \
		" -- none <none@example.org>  $(date -R)" >debian/changelog
	{ printf '#!/usr/bin/make -f\n%%:\n\tdh $@\n' && recipe debhelper; } >debian/rules
	chmod +x debian/rules
	logged dpkg-buildpackage --build=binary --no-sign
	lint 0 --min-coverage 100% ../*.deb
	has out 'app_1_amd64.deb(usr/bin/app): SFrame'
}

test_rpmbuild()
{
	make_sources
	{
		recipe rpmbuild
		printf '%s\n' 'Name: app' 'Version: 1' 'Release: 1' 'Summary: none' 'License: none' \
			%description %install "make -C $PWD app install DESTDIR=%{buildroot}" %files /usr/bin/app
	} >app.spec
	logged rpmbuild -bb -D "_topdir $PWD/rpm" app.spec
	lint 0 --min-coverage 100% rpm/RPMS/*/*.rpm
}

test_cargo()
{
	mkdir src
	printf '[package]\nname = "app"\nversion = "1.0.0"\n' >Cargo.toml
	echo 'fn main() {}' >src/main.rs
	CARGO_NET_OFFLINE=true logged sh -ec "$(recipe cargo)"
	lint 0 --min-coverage 95% stage
	stage/bin/app
}

test_meson()
{
	make_sources
	{
		echo "project('app', 'c')"
		echo "executable('app', 'frames.c', 'sink.c', install: true)"
		recipe Meson
	} >meson.build
	logged meson setup build --prefix /usr
	logged meson install -C build --strip --destdir "$PWD/stage"
	lint 0 --min-coverage 100% stage
}

run_tests
