#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The cost of a sample with 30 compiled Java frames, in a guest whose clock counts instructions.
set -euo pipefail
cd /tmp

sample_cost()
{
	perf record -q -g -m 1024 -e syscalls:sys_enter_sched_yield -o /tmp/perf.data -- \
		/runtimes/java/bin/java -Xmx32m -Xbatch -XX:TieredStopAtLevel=1 -XX:-Inline "$@" \
		-cp /runtimes/classes Work time 0
}

theirs=$(sample_cost -XX:+PreserveFramePointer)
insmod "$SFRAME_MODULE"
sframectl serve 2>/dev/null &
daemon=$!
sframectl add /runtimes/java/bin/java /runtimes/java/lib/server/libjvm.so >/dev/null
sframectl status --wait >/dev/null
ours=$(sample_cost)
sframectl status | grep -E '^Stacks +(100|99)\..% exact' >/dev/null
kill "$daemon"
wait "$daemon"
awk -v ours="$ours" -v theirs="$theirs" 'BEGIN {
	printf "A sample with 30 Java frames\tstock walker, -XX:+PreserveFramePointer\t"
	printf "%d instr.\t%d instr.\t%.2fx\tat most 2x\n", ours, theirs, ours / theirs
}'
