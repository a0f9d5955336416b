#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs --fix on a copy of /usr/bin and the system's libraries, and then uses the copy. It needs
# root, for chroot, and 3 GiB. Exits 1 if anything fails, or if a file is refused for any cause but
# its signature or appended data.
#
#   tests/bench/fix-system.sh BUILD_DIR
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[ $# -eq 1 ] || die "usage: fix-system.sh BUILD_DIR"
lint=$(realpath "$1/bin/sframe-lint")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir -p usr/{lib,lib64,share} etc tmp
cp -a /usr/{bin,include} usr
cp -a /usr/lib/{x86_64-linux-gnu,gcc,bfd-plugins,python3*} usr/lib
cp -a /usr/lib64/ld-linux* usr/lib64
cp -a /usr/share/gdb usr/share
cp -a /etc/alternatives etc
ln -s usr/{bin,lib,lib64} .

# The names of a file with hard links count as one.
count()
{
	jq -r --arg outcome "$1" '.files[] | select(.fix.outcome == $outcome) | .path' report.json |
		xargs -r -d '\n' stat -c %i | sort -u | wc -l
}

fix()
{
	"$lint" --no-config --fix --format json usr/bin usr/lib/x86_64-linux-gnu >report.json 2>refusals || true
}

fix
fixed=$(count fixed) refused=$(count refused)
echo "$fixed files fixed, and $refused refused, under $(wc -l <refusals) names"
jq -r '[.files[] | select(.fix.outcome == "fixed")] |
	"\(map(.findings[] | select(.severity == "error")) | length) errors left; " +
	"\(100 * (map(.coverage.covered_bytes) | add) / (map(.coverage.code_bytes) | add))% covered; " +
	"\(map(.fix.growth) | add / 1048576 | round) MiB added"' report.json | tee totals
grep -q '^0 errors' totals
cat refusals
! grep -qvE 'is signed or has a checksum|of appended data' refusals || die "a file was refused"
fix
[ "$(count fixed)" -eq 0 ] || die "a second run changed files"

cp "$ROOT"/tests/selftests/subjects/{throws.cpp,opaque.hpp} tmp
chroot . /usr/bin/env PATH=/usr/bin bash -ec 'cd /tmp
	g++ -O2 throws.cpp -o throws && ./throws 100
	python3 -c "import ctypes, sqlite3, ssl"
	gdb -nx -batch -ex "info address main" /usr/bin/bash
	perf buildid-list -i /usr/bin/bash'
gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'break parse_and_execute' -ex run -ex bt \
	--args usr/bin/bash -c 'eval "if :; then :; fi"' >trace 2>&1 || true
grep -q ' in main ' trace || die "gdb failed on a fixed file: $(<trace)"
echo "The fixed system compiles and runs C++, and runs Python, gdb and perf"
