#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Stages the module that the guest tests use.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=tests/packaging/expect.sh
. "$ROOT/tests/packaging/expect.sh"

kernel=$("$ROOT/scripts/get-kernel" 6.12)
module=$("$ROOT/scripts/build-module" 6.12)
headers=$(readlink "$kernel/build")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make -s -C "${module%/*}" --old-file=module modules_install KDIR="$kernel/build" INSTALL_MOD_PATH="$work"
expect "staged modules" "$(find "$work" -name '*.ko*' -printf '%P\n')" \
	"lib/modules/${headers##*linux-headers-}/updates/sframe_unwind.ko.xz"
