#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the CMake example and the configuration example exactly as the manual prints them.
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"

example()
{
	sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/ { /^\`\`\`/d; p }" "$ROOT"/Documentation/lint{,-recipes}.md
}

cp "$ROOT"/tests/fixtures/src/{frames,sink}.c .
{
	echo 'cmake_minimum_required(VERSION 3.25)'
	echo 'project(app C)'
	echo 'add_executable(app frames.c sink.c)'
	example cmake
} >CMakeLists.txt

PATH=${LINT%/*}:$PATH cmake -S . -B build >log
cmake --build build --verbose >log 2>&1 || fail "a sound program did not build: $(<log)"
has log "$LINT"

# Every release of GNU ld before 2.46 loses the section with --gc-sections; gold always does.
cmake -B build -DCMAKE_EXE_LINKER_FLAGS='-fuse-ld=gold -Wl,--gc-sections' >log
for attempt in first second; do
	if cmake --build build >log 2>&1; then
		fail "the $attempt build of a program with no SFrame succeeded"
	fi
	has log '[no-sframe]'
done

example toml >.sframe-lint.toml
lint 1 "$ROOT/tests/fixtures/bin/v3"
has out '[frame-too-large]'
has out '[unused-waiver]'
