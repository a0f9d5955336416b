#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The memory of `sframectl profile --every` beside a loop that runs ever new programs, in its
# second minute and in its tenth. It rises within each period, by as much as the loop gets done.
set -euo pipefail
: "${SFRAME_MODULE:?this loads the module, so it runs only in a guest}"

insmod "$SFRAME_MODULE"
while :; do
	cp /usr/bin/busybox /tmp/true
	for _ in {1..20}; do /tmp/true; done
	rm /tmp/true
	sleep 1
done &
sframectl profile -a --every 10 --keep 5 -o /tmp/profiles 2>/tmp/log &
profiler=$!

# Prints the least and the most KiB that it holds until so many seconds have passed.
range_until()
{
	while [ $SECONDS -lt "$1" ]; do
		awk '$1 == "RssAnon:" { print $2 }' /proc/$profiler/status
		sleep 0.5
	done | sort -n | sed -n '1p; $p' | xargs
}

# row WHAT AGAINST OURS THEIRS TARGET
row()
{
	awk -v what="$1" -v against="$2" -v ours="$3" -v theirs="$4" -v target="$5" 'BEGIN {
		printf "Continuous profile: %s\t%s\t%d KiB\t%d KiB\t%.2fx\t%s\n",
			what, against, ours, theirs, ours / theirs, target }'
}

sleep 60
read -r early_least early_most < <(range_until 120)
sleep 420
read -r late_least late_most < <(range_until 600)
last=$(awk '$1 == "RssAnon:" { print $2 }' /proc/$profiler/status)
kill $profiler
wait $profiler
[ "$(find /tmp/profiles -type f | wc -l)" -eq 5 ]
row "memory after ten minutes" "the most in the second" "$last" "$early_most" "at most 1x"
row "the most in the tenth minute" "in the second" "$late_most" "$early_most" report
row "the least in the tenth minute" "in the second" "$late_least" "$early_least" report
