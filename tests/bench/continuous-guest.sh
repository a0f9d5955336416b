#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The memory of `sframectl profile --every` beside a loop that runs ever new programs: the most
# in its second minute, and the most in its tenth.
set -euo pipefail
: "${SFRAME_MODULE:?this loads the module, so it runs only in a guest}"

insmod "$SFRAME_MODULE"
while :; do
	cp /usr/bin/busybox /tmp/true
	for _ in {1..20}; do /tmp/true; done
	rm /tmp/true
done &
sframectl profile -a --every 10 --keep 5 -o /tmp/profiles 2>/tmp/log &
profiler=$!

# Prints the most KiB and descriptors that it holds until so many seconds have passed.
most_until()
{
	local kib=0 files=0 now fds

	while [ $SECONDS -lt "$1" ]; do
		now=$(awk '$1 == "RssAnon:" { print $2 }' /proc/$profiler/status)
		fds=(/proc/"$profiler"/fd/*)
		kib=$((now > kib ? now : kib)) files=$((${#fds[@]} > files ? ${#fds[@]} : files))
		sleep 1
	done
	echo "$kib $files"
}

sleep 60
read -r early early_files < <(most_until 120)
sleep 420
read -r late late_files < <(most_until 600)
kill $profiler
wait $profiler
[ "$(find /tmp/profiles -type f | wc -l)" -eq 5 ]
awk -v early="$early" -v late="$late" -v early_files="$early_files" -v late_files="$late_files" 'BEGIN {
	printf "Continuous profile, tenth minute\tits second\t%d KiB, %d descriptors\t%d KiB, %d descriptors\t%.2fx\tat most 1x\n",
		late, late_files, early, early_files, late / early }'
