#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds sframe-lint's own C++ with each binutils generation. Each result must
# find no error in itself or in its objects, and must not pass by covering nothing.
#
#   own-sources.sh SFRAME_LINT CORE_LIBRARY OBJECT...    (each object has its .s beside it)
set -euo pipefail
# shellcheck source=tests/lint/common.sh
. "$(dirname "$0")/common.sh"
core=$2
shift 2
read -ra libraries <<<"$(pkg-config --libs libarchive liblzma libelf libdw fmt tomlplusplus zlib libzstd) -lZydis"

for release in host 2.44 2.45.1 2.46.1; do
	tools=/usr/bin
	[ "$release" = host ] || tools=$("$ROOT/scripts/get-binutils" "$release")
	mkdir "$release"
	count=0
	for object in "$@"; do
		count=$((count + 1))
		"$tools/as" --gsframe --no-warn "${object%.o}.s" -o "$release/$count.o"
	done
	g++ -B"$tools/" -fno-use-linker-plugin "$release"/*.o "$core" "${libraries[@]}" \
		-Wl,-rpath-link,"/usr/lib/$(g++ -print-multiarch)" -pthread -o "$release/sframe-lint"

	LINT=$WORK/$release/sframe-lint
	lint 0 --quiet "$release"
	lint 0 --format json --min-coverage 80 "$LINT"
	holds '.files[0].kernel | .verdict == "accepted" and .bad_functions == 0'
	jq -r --arg release "$release" '.files[0] | "\($release): V\(.sframe.version), " +
		"\(.sframe.functions) functions, \(.coverage.percent)% covered, no error"' out
done
