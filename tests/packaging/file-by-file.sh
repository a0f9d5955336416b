#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Each file of the tools compiles alone. A batch, or a precompiled header, can hide that it lacks
# an #include.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cmake -S "$ROOT/userspace" -B "$work" --log-level=WARNING -DSFRAME_WERROR=ON -DCMAKE_BUILD_TYPE=None \
	-DCMAKE_UNITY_BUILD=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
cmake --build "$work"
