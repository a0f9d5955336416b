#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How many stacks of stock programs are complete, and are they right? It boots a
# guest, and exits 1 if a target is missed.
#
#   tests/bench/accuracy.sh BUILD_DIR [KERNEL [PART...]]
#
# KERNEL is 6.12 by default. The parts, both by default, print a table each:
#   complete  perf record with the module, beside its own fp and dwarf modes
#   right     the module's callchain against libdw's, within each sample
# $SFRAME_ACCURACY_SCALE (default 4) multiplies each program's work.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

[ $# -ge 1 ] || die "usage: accuracy.sh BUILD_DIR [KERNEL [complete|right]...]"
build=$(realpath "$1")
parts=("${@:3}")
[ ${#parts[@]} -gt 0 ] || parts=(complete right)
kernel=${2:-6.12}
export SFRAME_BUILD=$build

options=()
if [[ $kernel == *arm64* ]]; then
	build=$("$ROOT/scripts/build-arm64" --tests count-complete same-sample subject_throws)
else
	options=(--avx2 --program x264 --add /usr/bin/python3 --add /usr/lib/python3.11
		--add /usr/lib/python3/dist-packages/numpy
		--add "$build/selftests/runtimes/steps/write_scene=/usr/bin/write-scene")
fi
exec "$ROOT/tests/guest/run" "$kernel" --timeout 3000 --memory 3072 "${options[@]}" \
	--program perf --program sqlite3 --program xz --program perl --program openssl \
	--add "$build/oracle/count-complete=/usr/bin/count-complete" \
	--add "$build/oracle/same-sample=/usr/bin/same-sample" \
	--add "$build/selftests/subjects/throws=/usr/bin/throws" \
	--add "$ROOT/tests/bench/accuracy-guest.sh=/accuracy" \
	-- /accuracy "${SFRAME_ACCURACY_SCALE:-4}" "${parts[@]}"
