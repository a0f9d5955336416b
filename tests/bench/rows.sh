# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# For the benchmarks that are scripts in a guest.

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
