#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a sample of a real program costs the kernel, and how large it is. It runs
# under icount, so the CPU time that sampling adds is a count of instructions.
set -euo pipefail

PERIOD_NS=100000
MIN_COMPLETE_PERCENT=98

# shellcheck source=tests/bench/rows.sh
. /rows.sh

cat >/tmp/work.sql <<'END'
create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 12000)
insert into t select i, hex(i * 7919 % 10007) from n;
create index by_b on t(b);
select count(distinct b) from t;
END
# perf takes billions of instructions to start, which would hide what a thousand samples cost.
sed s/12000/240000/ /tmp/work.sql >/tmp/long.sql
cat >/tmp/work.sh <<'END'
fib() { if (($1 < 2)); then r=$1; else fib $(($1 - 1)); local a=$r; fib $(($1 - 2)); r=$((a + r)); fi; }
for _ in {1..20}; do fib 8; done
END

cpu_time()
{
	/selftests/guest_bench "$@" | tail -n 1
}

# Prints the instructions that a sample adds, its bytes, and its user frames.
cost()
{
	local mode=$1 name plain sampled samples frames=0
	shift

	name=$(basename "$1")
	plain=$(cpu_time "$@")
	sampled=$(perf record -q -N -e cpu-clock -c $PERIOD_NS -m 64M --call-graph "$mode" -o /tmp/data \
		-- /selftests/guest_bench "$@" | tail -n 1)
	samples=$(perf script -G -F comm -i /tmp/data | grep -cw "$name")
	# Only an address that perf can place in a file counts as found.
	[ "$mode" = dwarf ] || frames=$(perf script --comms "$name" -F ip,dso -i /tmp/data | grep -c '(/')
	echo $(((sampled - plain) / samples)) \
		$(($(stat -c %s /tmp/data) / $(perf script -G -F comm -i /tmp/data | wc -l))) \
		"$(awk "BEGIN { print $frames / $samples }")"
}

# Prints the millions of instructions that recording and reporting add, the KiB, and the samples.
whole_cost()
{
	local mode=$1 plain record report
	shift

	plain=$(cpu_time "$@")
	record=$(cpu_time perf record -q -N -e cpu-clock -c $PERIOD_NS -m 64M --call-graph "$mode" \
		-o /tmp/data -- "$@")
	report=$(cpu_time bash -c 'perf report -i /tmp/data --stdio --no-inline >/tmp/report')
	grep -q __libc_start_main /tmp/report
	echo $(((record - plain) / 1000000)) $((report / 1000000)) $(($(stat -c %s /tmp/data) / 1024)) \
		"$(perf report -i /tmp/data --stats | awk '/SAMPLE events/ { print $3; exit }')"
}

insert_module_for()
{
	insmod "$SFRAME_MODULE"
	sframectl add "$(command -v "$1")" /selftests/guest_bench "$(command -v perf)" >/dev/null
}

remove_module()
{
	if (($(counter complete_samples) * 100 < $(counter samples) * MIN_COMPLETE_PERCENT)); then
		sframectl status >&2
		exit 1
	fi
	rmmod sframe_unwind
}

compare()
{
	local bytes_target=$1 fp dwarf ours
	shift

	read -ra fp <<<"$(cost fp "$@")"
	read -ra dwarf <<<"$(cost dwarf "$@")"
	insert_module_for "$1"
	read -ra ours <<<"$(cost fp "$@")"
	remove_module

	row "A sample of $1" "fp, which is incomplete" "${ours[0]}" "${fp[0]}" instr. report
	row "A sample of $1" dwarf "${ours[0]}" "${dwarf[0]}" instr. report
	row "Bytes a sample of $1" "fp, which is incomplete" "${ours[1]}" "${fp[1]}" B report
	row "Bytes a sample of $1" dwarf "${ours[1]}" "${dwarf[1]}" B "$bytes_target"
}

compare_with_frame_pointers()
{
	local against='stock walker, a build with frame pointers' fp ours

	read -ra fp <<<"$(cost fp /frame-pointers/sframe-lint "$@")"
	insert_module_for sframe-lint
	read -ra ours <<<"$(cost fp sframe-lint "$@")"
	remove_module

	row "A timer sample of sframe-lint" "$against" "${ours[0]}" "${fp[0]}" instr. report
	row "Its frames found" "$against" "$(printf %.1f "${ours[2]}")" "$(printf %.1f "${fp[2]}")" \
		frames report
	row "Its cost for each frame found" "$against" "$(awk "BEGIN { print int(${ours[0]} / ${ours[2]}) }")" \
		"$(awk "BEGIN { print int(${fp[0]} / ${fp[2]}) }")" instr. "at most 1.1x"
}

compare_whole_cost()
{
	local dwarf ours

	read -ra dwarf <<<"$(whole_cost dwarf "$@")"
	insert_module_for "$1"
	read -ra ours <<<"$(whole_cost fp "$@")"
	remove_module

	row "Samples in a longer run of $1" dwarf "${ours[3]}" "${dwarf[3]}" samples report
	row "perf record of that" dwarf "${ours[0]}" "${dwarf[0]}" "M instr." report
	row "perf report of that" dwarf "${ours[1]}" "${dwarf[1]}" "M instr." report
	row "Both together" dwarf $((ours[0] + ours[1])) $((dwarf[0] + dwarf[1])) "M instr." report
	row "perf.data of that" dwarf "${ours[2]}" "${dwarf[2]}" KiB report
}

compare "at least 20x fewer" sqlite3 :memory: '.read /tmp/work.sql'
compare report bash /tmp/work.sh
compare_with_frame_pointers --check-code --fail-on never --jobs 1 /selftests/guest_bench /selftests/subjects/v1
compare_whole_cost sqlite3 :memory: '.read /tmp/long.sql'
