#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What scripts/demo shows is what the README says. This runs in the guest.
set -euo pipefail

/demo | tee shown
shown=$(tr -s ' \n' ' ' <shown)
for pattern in \
	'without the module: (\[[^ ]+ > )*inner ' \
	'ends there: \[libc.so.6\] > main > outer > middle > inner ' \
	'without the module: [0-9] of [0-9]{2,} stacks reach' \
	'The commonest: \[sqlite3\] > __libc_start_main > [^:]* > sqlite3_step > ' \
	'Stacks (99\.[0-9]|100\.0)% exact'; do
	[[ $shown =~ $pattern ]] || { echo "the demo does not show: $pattern" && exit 1; }
done
