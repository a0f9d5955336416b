#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The cost of tables for all the files in /server, and for ten copies of each.
set -euo pipefail
# shellcheck source=tests/bench/rows.sh
. /rows.sh

# Prints the files, their KiB, the millions of instructions, and the KiB that the module then holds.
cost()
{
	local copies=$1 copy files spent before

	for ((copy = 0; copy < copies; copy++)); do
		cp -r /server "/tmp/copy$copy"
	done
	files=(/tmp/copy*/*)
	insmod "$SFRAME_MODULE"
	# The search finds some of the guest's own libraries too. They must not count.
	sframectl add /server/* >/dev/null
	before=("$(counter tables)" "$(counter bytes)")
	spent=$(/selftests/guest_bench sframectl add "${files[@]}" | tail -n 1)
	[ $(($(counter tables) - before[0])) -eq ${#files[@]} ] || { sframectl status >&2 && exit 1; }
	echo ${#files[@]} $(($(cat "${files[@]}" | wc -c) / 1024)) $((spent / 1000000)) \
		$((($(counter bytes) - before[1]) / 1024))
	rmmod sframe_unwind
	rm -r /tmp/copy*
}

read -ra one <<<"$(cost 1)"
read -ra ten <<<"$(cost 10)"
row "Tables for a booted server's ${one[0]} files" "the files" "${one[3]}" "${one[1]}" KiB report
row "${ten[0]} such files: memory" "${one[0]} files" "${ten[3]}" "${one[3]}" KiB "at most 12x"
row "${ten[0]} such files: making them" "${one[0]} files" "${ten[2]}" "${one[2]}" "M instr." "at most 12x"
