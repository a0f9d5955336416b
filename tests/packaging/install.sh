#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installs from the given build directory into a DESTDIR, and uninstalls.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=tests/packaging/expect.sh
. "$ROOT/tests/packaging/expect.sh"

build=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
destination="$work/with space"
prefix=$destination/opt/sframe

# The build is there already, and other tests are using it.
run_make()
{
	make -s -C "$ROOT" --old-file=all --old-file=selftests DESTDIR="$destination" PREFIX=/opt/sframe "$@"
}

umask 077
run_make install BUILD="$build"
expect "installed files" "$(find "$prefix" -type f -printf '%P %m\n' | LC_ALL=C sort)" "\
bin/sframe-lint 755
bin/sframectl 755
lib/systemd/system/sframectl.service 644
share/bash-completion/completions/sframe-lint 644
share/bash-completion/completions/sframectl 644
share/man/man1/sframe-lint.1 644
share/man/man1/sframectl.1 644"
expect "the unit's command" "$(grep ^ExecStart= "$prefix/lib/systemd/system/sframectl.service")" \
	'ExecStart=/opt/sframe/bin/sframectl serve'

run_make install-dkms
dkms_conf=$(echo "$destination"/usr/src/sframe-unwind-*/dkms.conf)
version=$(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$dkms_conf")
for tool in sframe-lint sframectl; do
	expect "$tool --version" "$("$prefix/bin/$tool" --version)" "$tool $version"
done
expect "the kernel options that DKMS asks for" \
	"$(sed -n 's/^BUILD_EXCLUSIVE_CONFIG="\(.*\)"/\1/p' "$dkms_conf")" \
	"CONFIG_64BIT $(sed -n 's/^#ifndef CONFIG_/CONFIG_/p' "$ROOT/module/compat.h" | xargs)"

run_make install-selftests TEST_BUILD="$build"
for file in run_kselftest.sh config settings stacks_test subjects/spin; do
	[ -s "$prefix/libexec/sframe-unwind/selftests/$file" ] || fail "the selftests lack $file"
done

touch "$prefix/bin/bystander"
run_make uninstall uninstall-dkms BUILD="$work/never-built"
expect "left after uninstall" "$(find "$prefix" "$destination/usr" -mindepth 1 \
	\( ! -type d -o -name '*sframe*' \) -printf '%P\n')" bin/bystander
