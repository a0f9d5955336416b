#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What releases have promised about sframectl, as far as it needs no module.
#
#   ctl.sh SFRAMECTL SFRAME_LINT FAKE_DEVICE
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: ctl.sh SFRAMECTL SFRAME_LINT FAKE_DEVICE" >&2; exit 2; }
ctl=$(realpath "$1") lint=$(realpath "$2") device=$(realpath "$3")
# shellcheck source=tests/promises/common.sh
. "$(dirname "$0")/common.sh"
use "$ctl" "$lint"

fake_status()
{
	# ASan would otherwise refuse to run behind a preloaded library.
	exits 0 env LD_PRELOAD="$device" ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" \
		sframectl status --json
}

test_command_lines()
{
	run_commands ctl-commands.txt
}

test_json()
{
	fake_status
	json_facts out >facts
	still_has status-json.txt facts
}

test_code_ids()
{
	fake_status
	jq -r '(.files[] | select(.error.id == .supply_error.id) | "error \(.id) \(.error.id)"),
		(.ends | to_entries[] | "end \(.value) \(.key)")' out >ids
	still_has code-ids.txt ids
}

run_tests
