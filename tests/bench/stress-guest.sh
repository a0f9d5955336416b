#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the module and the daemon add to stress-ng's stressors while nothing is profiled. It runs
# under QEMU's icount, and counts the instructions of all tasks, the kernel's workers included.
set -euo pipefail
: "${SFRAME_MODULE:?this loads the module, so it runs only in a guest}"

declare -A OPERATIONS=([clone]=100 [exec]=20 [fork]=300 [memfd]=10 [mmap]=2 [mprotect]=20000
	[mremap]=30 [pthread]=800 [signal]=40000 [unshare]=4)
ROUNDS=3

busy()
{
	awk '$1 == "cpu0" { print $8 }' /proc/schedstat
}

# Prints the least of several runs. Each includes the freeing that it defers.
instructions()
{
	local before

	for _ in $(seq $ROUNDS); do
		before=$(busy)
		su nobody -c "stress-ng -q --$1 1 --$1-ops ${OPERATIONS[$1]} --no-rand-seed --temp-path /tmp \
			--exec-max 4 --mmap-bytes 8m --mremap-bytes 8m --memfd-bytes 8m --memfd-fds 32"
		sleep 2
		echo $(($(busy) - before))
	done | sort -n | head -n 1
}

echo 'nobody:x:65534:65534::/tmp:/bin/sh' >/etc/passwd
mapfile -t names < <(printf '%s\n' "${!OPERATIONS[@]}" | sort)
declare -A without
for name in "${names[@]}"; do
	without[$name]=$(instructions "$name")
done

insmod "$SFRAME_MODULE"
sframectl serve 2>/dev/null &
# The daemon makes stress-ng's own tables once, which is no part of a stressor's cost.
instructions signal >/dev/null
sframectl status --wait --timeout 600 >/dev/null
for name in "${names[@]}"; do
	awk -v name="$name" -v ours="$(instructions "$name")" -v theirs="${without[$name]}" 'BEGIN {
		printf "stress-ng --%s\tno module\t%.0f M instr.\t%.0f M instr.\t%+.2f%%\tat most +3%%\n",
			name, ours / 1e6, theirs / 1e6, 100 * (ours / theirs - 1) }'
done
