#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The part of scripts/demo that runs in the guest.
set -euo pipefail
: "${SFRAME_MODULE:?this loads the module, so it runs only in a guest}"

QUERY='with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000)
	select count(distinct hex(i * i)) from n'

# One line for each sample in perf.data, outermost frame first. A function that has no symbol is
# shown by its file.
stacks()
{
	perf script -i perf.data --no-inline -F ip,sym,dso | awk -v RS= -F '\n' '{
		stack = ""
		for (i = 1; i <= NF; i++) {
			split($i, word, " ")
			gsub(/.*\/|[()]/, "", word[3])
			sub(/@.*/, "", word[2])
			name = word[2] == "[unknown]" && word[3] != word[2] ? "[" word[3] "]" : word[2]
			if (word[3] != "[kernel.kallsyms]")
				stack = name (stack == "" ? "" : " > " stack)
		}
		if (stack != "")
			print stack
	}'
}

commonest()
{
	sort | uniq -c | sort -rn | sed -nE '1s/^ *[0-9]+ /    /p'
}

profile_spin()
{
	printf '\n%s\n' "$1"
	perf record -q -N -g -F 499 -o perf.data spin
	stacks | commonest
}

# profile_sqlite TITLE [WRAPPER...]
profile_sqlite()
{
	printf '\n%s\n' "$1"
	"${@:2}" perf record -q -N -g -F 499 -o perf.data sqlite3 :memory: "$QUERY" >/dev/null
	stacks >stacks.txt
	echo "  $(grep -c __libc_start_main stacks.txt) of $(wc -l <stacks.txt) stacks reach main's caller. The commonest:"
	commonest <stacks.txt
}

profile_spin "That program's stack from perf record -g, without the module:"
insmod "$SFRAME_MODULE"
profile_spin "The same after insmod. libc has no .sframe, so the stack ends there:"
rmmod sframe_unwind

profile_sqlite "Debian's own sqlite3, which has neither .sframe nor frame pointers, without the module:"

insmod "$SFRAME_MODULE"
# The daemon makes tables for the files that programs map, and this one keeps sqlite3's mapped.
coproc sqlite3
echo 'select 1;' >&"${COPROC[1]}"
read -r _ <&"${COPROC[0]}"
sframectl serve 2>serve.log &
trap 'kill $! "$COPROC_PID"' EXIT
until [ -s serve.log ]; do sleep 0.1; done
profile_sqlite "The same after insmod, with 'sframectl serve' running:" sframectl status --wait -o status.txt --
printf "\nWhat 'sframectl status' says of that run:\n"
sed -n 's/^Stacks/    &/p' status.txt
