# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034 # run uses the variables.
# The half of "run" for an arm64 guest, whose programs are cross-built or downloaded.
# shellcheck source=scripts/lib/arm64.sh
. "$ROOT/scripts/lib/arm64.sh"

need_packages arm64
roots=("$(arm64_sysroot)")
emulator=(qemu-system-aarch64 -accel 'tcg,thread=single')
without_faults=''
# The architecture's own signatures, and longer vectors, are many times slower to emulate.
cpu=max,pauth-impdef=on,sve256=on
boot='console=ttyAMA0'
devices=(-machine virt -serial chardev:log
	-device 'pci-serial-4x,chardev2=stdout,chardev3=verdict,chardev4=output')
strip=aarch64-linux-gnu-strip

tools_directory()
{
	local built

	built=$("$ROOT/scripts/build-arm64") && echo "$built/bin"
}

# find_in_roots NAME DIRECTORY...
find_in_roots()
{
	local base directory

	for base in "${roots[@]}"; do
		for directory in "${@:2}"; do
			[ ! -e "$base/$directory/$1" ] || { echo "$base/$directory/$1" && return; }
		done
	done
	return 1
}

# Sets "program", or fails. It comes from the package that gave the host its own, or of that name.
find_program()
{
	local package fetched

	! program=$(find_in_roots "$1" usr/bin usr/sbin) || return 0
	package=$(dpkg-query -S {/usr,}/{s,}bin/"$1" 2>/dev/null |
		sed -n '/^diversion /!{s/[:,].*//p;q}') || true
	fetched=$(arm64_root "${package:-$1}") || die "cannot fetch $1 for arm64"
	roots+=("$fetched")
	program=$(find_in_roots "$1" usr/bin usr/sbin)
}

# Prints "SOURCE=TARGET" for each library that the files need. ldd cannot run their loader.
libraries_of()
{
	local files=("$@") name path
	local -A seen=()

	while [ ${#files[@]} -gt 0 ]; do
		mapfile -t names < <(readelf -dlW "${files[@]}" 2>/dev/null |
			sed -nE 's/.*(NEEDED.*\[|program interpreter: )(.*)\]/\2/p')
		files=()
		for name in "${names[@]}"; do
			[ -z "${seen[$name]:-}" ] || continue
			seen[$name]=1
			path=$(find_in_roots "$name" usr/lib/aarch64-linux-gnu .) || continue
			files+=("$path")
			[[ $name == /* ]] || name=/lib/aarch64-linux-gnu/$name
			echo "$path=$name"
		done
	done
}

use_avx2()
{
	die "--avx2 is for x86-64"
}

use_parallel_emulator()
{
	emulator=(qemu-system-aarch64 -accel 'tcg,thread=multi')
}

# Under Debian 12's QEMU, a JVM that starts after another has been stepped can jump into nowhere.
use_new_emulator()
{
	local programs

	programs=$("$ROOT/scripts/get-root" trixie qemu-system-arm)
	emulator=("$ROOT/scripts/in-root" "$programs" "${emulator[@]}")
}
