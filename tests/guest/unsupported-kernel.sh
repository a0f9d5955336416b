#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The build names what a kernel lacks.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

kernel=$("$ROOT/scripts/get-kernel" 6.12)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$ROOT"/{Kbuild,include,module} "$work"

# expect_refusal CHANGE MESSAGE: the change is made to the kernel's configuration.
expect_refusal()
{
	echo "$1" >"$work/change.h"
	if make -s -C "$kernel/build" M="$work" KCFLAGS="-include $work/change.h" \
		module/hooks.o >"$work/log" 2>&1 || ! grep -qF "$2" "$work/log"; then
		cat "$work/log"
		die "the build did not say: $2"
	fi
}

expect_refusal '#undef CONFIG_UPROBES' 'needs CONFIG_UPROBES'
expect_refusal '#undef CONFIG_PERF_EVENTS' 'needs CONFIG_PERF_EVENTS'
expect_refusal '#undef CONFIG_DYNAMIC_FTRACE' 'needs CONFIG_FUNCTION_TRACER'
expect_refusal $'#define CONFIG_LTO 1\n#undef CONFIG_KPROBES' 'needs CONFIG_KPROBES'
