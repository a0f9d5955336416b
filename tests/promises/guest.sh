#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What releases have promised about the module, and about sframectl with it. For tests/guest/run.
set -euo pipefail
: "${SFRAME_MODULE:?this loads the module, so it runs only in a guest}"
# shellcheck source=tests/promises/common.sh
. "$(dirname "$0")/common.sh"
PARAMETERS=/sys/module/sframe_unwind/parameters

# reload [PARAMETER=VALUE...]
reload()
{
	[ ! -e $PARAMETERS ] || rmmod sframe_unwind
	insmod "$SFRAME_MODULE" "$@"
}

# serve_until SIGNAL [OPTION...]: has the daemon's exit status.
serve_until()
{
	local daemon

	sframectl serve "${@:2}" &
	daemon=$!
	until sframectl status --json >status.json && holds .daemon status.json; do
		kill -0 $daemon || fail "the daemon ended before it attached"
	done
	kill -"$1" $daemon
	wait $daemon
}

test_command_lines()
{
	# shellcheck disable=SC2016
	echo 'for ((i = 0; i < 20000; i++)); do :; done; exit "${1:-0}"' >busy
	run_commands guest-commands.txt
}

# Only a faulty supplier causes a supply_error, so that field is left to ctl.sh.
test_json()
{
	reload
	bin/v3-clean >/dev/null || true
	exits 0 sframectl add /usr/bin/bash
	exits 0 sframectl status --json
	json_facts out >facts
	still_has status-json.txt facts '\.supply_error'
}

test_parameters()
{
	local file name type

	reload
	for file in "$PARAMETERS"/*; do
		name=${file##*/}
		type=$(strings "$SFRAME_MODULE" | sed -n "s/^parmtype=$name://p")
		echo "$name $type $(stat -c %a "$file")"
		echo "$name $type $(stat -c %a "$file") $(<"$file")"
	done >parameters
	still_has parameters.txt parameters
}

test_limits_can_be_set()
{
	local name

	for name in max_file_bytes max_user_bytes max_total_bytes; do
		reload "$name=100000000"
		exits 0 sframectl status --json
		holds ".$name == 100000000" || fail "insmod did not set $name"
		echo 5000000000 >"$PARAMETERS/$name"
		exits 0 sframectl status --json
		holds ".$name == 5000000000" || fail "sysfs did not set $name"
	done
}

run_tests
