#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# "sframectl gen" as a user meets it.  Usage: command.sh BUILD_DIR INPUTS_DIR
set -euo pipefail
build=$1 inputs=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# expect STATUS TEXT ARGUMENT...
expect()
{
	local status=0 output

	output=$("$build/bin/sframectl" "${@:3}" 2>&1) || status=$?
	if [ "$status" -ne "$1" ] || [[ $output != *"$2"* ]]; then
		echo "sframectl ${*:3}: wanted $1 and '$2', got $status and: $output"
		exit 1
	fi
}

expect 0 '% of' gen "$inputs/plain" -o table
"$build/oracle/check-gen" "$inputs/plain" table
"$build/bin/sframectl" gen "$inputs/plain" -o /dev/stdout | cmp - table
expect 0 '(odd+0x3): a DWARF expression' gen "$inputs/odd.so" -o table
"$build/oracle/check-gen" "$inputs/odd.so" table

# No failure may touch the old output, or leave a file behind.
echo old >table
cp "$inputs/plain" program
head -c 5000 program >short
cp program riscv
printf '\xf3' | dd of=riscv bs=1 seek=18 conv=notrunc status=none
mkfifo fifo
before=$(ls -A)
expect 0 '% from .eh_frame' gen program
expect 0 '100.0% from .debug_frame' gen "$inputs/debug-frame.so"
expect 0 '100.0% from the instructions' gen "$inputs/no-cfi.so"
expect 0 '(stuck+0x3): 7 B' gen "$inputs/stuck.so"
expect 1 'has no code' gen "$inputs/no-code.so" -o table
expect 2 'missing: cannot open' gen missing -o table
expect 2 'is not an ELF file' gen table -o new
expect 2 'short: is truncated' gen short -o table
expect 2 'riscv: is not for x86-64' gen riscv -o table
expect 2 'fifo: is a FIFO' gen fifo -o table
expect 2 'is the input file' gen program -o ./program
expect 2 'nowhere/table' gen program -o nowhere/table
expect 2 '\x1b[31m' gen $'\e[31m' -o table
expect 2 'required' gen
expect 2 'doctor'
(
	ulimit -f 1
	expect 2 'File too large' gen "$build/bin/sframectl" -o table
)
[ "$(ls -A)" = "$before" ]
[ "$(<table)" = old ]
cmp program "$inputs/plain"
