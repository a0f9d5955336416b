#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The part of scripts/demo that runs in the guest.
set -euo pipefail

show_stacks()
{
	printf '\n%s\n' "$1"
	perf record -q -N -g -e cpu-clock:u -F 499 -o perf.data spin
	perf report -i perf.data --stdio -q --no-children -s sym -g folded,1,caller,function,percent |
		grep -E '^[0-9.]+%' | sed 's/^/    /; s/;/ > /g'
}

show_stacks "perf record -g, without the module:"
insmod "$SFRAME_MODULE"
show_stacks "The same after insmod. libc has no .sframe, so stacks end there:"
printf '\nsframectl status:\n'
sframectl status | sed 's/^./    &/'
sframectl add /usr/bin/spin >/dev/null
show_stacks "The same after 'sframectl add', which makes a table for libc:"
