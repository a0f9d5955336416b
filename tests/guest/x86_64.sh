# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # run uses the variables.
# The half of "run" for an x86-64 guest, whose programs are the host's own.

emulator=(qemu-system-x86_64 -accel 'tcg,thread=single')
cpu=qemu64,+smap,+smep,+ssse3,+sse4.1,+sse4.2,+popcnt,+aes,+pclmulqdq,+rdrand
# Just after an interrupt, QEMU 7.2's cmpxchg16b can leave another instruction's operand in RFLAGS.
# The kernel's allocator uses it, and dies of a double fault if a second interrupt comes there.
without_faults=,-cx16
boot='console=ttyS0 no_timer_check tsc=reliable'
devices=(-device 'VGA,romfile=' -serial chardev:log -serial chardev:stdout -serial chardev:verdict
	-serial chardev:output)
strip='strip'

tools_directory()
{
	echo "$BUILD/bin"
}

# Sets "program", or fails.
find_program()
{
	program=$(PATH=$PATH:/usr/sbin command -v "$1")
}

# Prints "SOURCE=TARGET" for each library that the files need.
libraries_of()
{
	ldd "$@" 2>/dev/null | awk '
		$2 == "=>" && $3 ~ /^\// { print $3 "=" $3 }
		$1 ~ /^\// && $2 ~ /^\(/ { print $1 "=" $1 }'
}

# Without microcode for it, the kernel warns about one of this CPU's mitigations.
use_avx2()
{
	cpu=EPYC,check=off boot+=' mitigations=off'
}

use_new_emulator()
{
	local programs

	programs=$("$ROOT/scripts/get-root" trixie qemu-system-x86)
	emulator=("$ROOT/scripts/in-root" "$programs" "${emulator[@]}")
	without_faults=''
}

# With CPUs that run at once, Debian 12's QEMU can execute a stale int3 while the kernel patches itself.
use_parallel_emulator()
{
	emulator=(qemu-system-x86_64 -accel 'tcg,thread=multi')
	use_new_emulator
}
