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

# with_fake_device STATUS COMMAND...
with_fake_device()
{
	# ASan would otherwise refuse to run behind a preloaded library.
	exits "$1" env LD_PRELOAD="$device" ASAN_OPTIONS="${ASAN_OPTIONS:-}:verify_asan_link_order=0" \
		"${@:2}"
}

test_command_lines()
{
	run_commands ctl-commands.txt
}

test_json()
{
	with_fake_device 0 sframectl status --json
	json_facts out >facts
	still_has status-json.txt facts
}

test_code_ids()
{
	with_fake_device 0 sframectl status --json
	jq -r '(.files[] | select(.error.id == .supply_error.id) | "error \(.id) \(.error.id)"),
		(.ends | to_entries[] | "end \(.value) \(.key)")' out >ids
	still_has code-ids.txt ids
}

test_module_of_another_version()
{
	local version command

	for version in 9.9.9 ''; do
		for command in status serve 'add /bin/sh'; do
			# shellcheck disable=SC2086
			with_fake_device 2 FAKE_VERSION=$version sframectl $command
			has "loaded module is ${version:-older}.*must be the same.*rmmod" err ||
				fail "$command does not explain the mismatch"
		done
	done
}

run_tests
