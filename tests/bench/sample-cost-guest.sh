#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What a sample of a real program costs the kernel, and how large it is. It runs
# under icount, so the CPU time that sampling adds is a count of instructions.
set -euo pipefail

PERIOD_NS=100000
MIN_COMPLETE_PERCENT=98

cat >/tmp/work.sql <<'END'
create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 12000)
insert into t select i, hex(i * 7919 % 10007) from n;
create index by_b on t(b);
select count(distinct b) from t;
END
cat >/tmp/work.sh <<'END'
fib() { if (($1 < 2)); then r=$1; else fib $(($1 - 1)); local a=$r; fib $(($1 - 2)); r=$((a + r)); fi; }
for _ in {1..20}; do fib 8; done
END

# Prints the instructions that a sample adds, and its bytes.
cost()
{
	local mode=$1 plain sampled samples
	shift

	plain=$(/selftests/guest_bench "$@" | tail -n 1)
	sampled=$(perf record -q -N -e cpu-clock -c $PERIOD_NS -m 64M --call-graph "$mode" -o /tmp/data \
		-- /selftests/guest_bench "$@" | tail -n 1)
	samples=$(perf script -G -F comm -i /tmp/data | grep -cw "$1")
	echo $(((sampled - plain) / samples)) \
		$(($(stat -c %s /tmp/data) / $(perf script -G -F comm -i /tmp/data | wc -l)))
}

counter()
{
	sframectl status --json | awk -F '[:,]' -v key="\"$1\"" '$1 ~ key { print $2 + 0; exit }'
}

row()
{
	awk -v OFS='\t' -v what="$1" -v against="$2" -v ours="$3" -v theirs="$4" -v unit="$5" -v target="$6" \
		'BEGIN { ratio = ours < theirs / 2 ? sprintf("%.1fx fewer", theirs / ours) : sprintf("%.2fx", ours / theirs)
			print what, against, ours " " unit, theirs " " unit, ratio, target }'
}

compare()
{
	local bytes_target=$1 fp dwarf ours
	shift

	read -ra fp <<<"$(cost fp "$@")"
	read -ra dwarf <<<"$(cost dwarf "$@")"
	insmod "$SFRAME_MODULE"
	sframectl add "$(command -v "$1")" /selftests/guest_bench >/dev/null
	read -ra ours <<<"$(cost fp "$@")"
	if (($(counter complete_samples) * 100 < $(counter samples) * MIN_COMPLETE_PERCENT)); then
		sframectl status >&2
		exit 1
	fi
	rmmod sframe_unwind

	row "A sample of $1" "fp, which is incomplete" "${ours[0]}" "${fp[0]}" instr. report
	row "A sample of $1" dwarf "${ours[0]}" "${dwarf[0]}" instr. report
	row "Bytes a sample of $1" "fp, which is incomplete" "${ours[1]}" "${fp[1]}" B report
	row "Bytes a sample of $1" dwarf "${ours[1]}" "${dwarf[1]}" B "$bytes_target"
}

compare "at least 20x fewer" sqlite3 :memory: '.read /tmp/work.sql'
compare report bash /tmp/work.sh
