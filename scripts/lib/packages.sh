# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# The Debian packages that each job needs. None of them is a kernel.

packages_for()
{
	case $1 in
	build)
		echo build-essential cmake ninja-build pkg-config bpftool clang "$(packages_for libraries)"
		;;
	libraries)
		echo libelf-dev libdw-dev libcli11-dev libfmt-dev nlohmann-json3-dev libtomlplusplus-dev \
			libseccomp-dev libbpf-dev zlib1g-dev libzstd-dev libzydis-dev \
			libdebuginfod-dev libiberty-dev liblzma-dev libprotozero-dev libarchive-dev
		;;
	arm64)
		echo g++-aarch64-linux-gnu qemu-system-arm qemu-user
		;;
	guest)
		echo qemu-system-x86 busybox-static cpio xz-utils pahole linux-perf sqlite3
		;;
	test)
		echo jq libxml2-utils golang-go nodejs default-jdk-headless luajit php-cli ruby rustc fp-compiler
		echo libboost-context-dev libjpeg-turbo-progs
		echo libgtest-dev libgmock-dev libclang-rt-dev bpftrace lld chromium dwz
		echo libgmp-dev libjpeg62-turbo-dev nettle-dev libopenblas-pthread-dev libx264-dev \
			libdav1d-dev aom-tools libssl-dev libgcrypt20-dev musl-tools
		echo mold llvm elfutils patchelf gdb attr acl libcap2-bin stress-ng
		echo debhelper rpm meson cargo zip zstd lz4 bzip2
		echo debuginfod libbpf-tools libdevel-nytprof-perl
		# Plain g++-multilib would remove the cross compilers.
		if [ "$(debian_release)" = bookworm ]; then
			echo g++-12-multilib bolt-16
		else
			echo g++-14-multilib llvm-bolt binutils-gold
		fi
		# Some builds of node bring their own, and conflict with Debian's.
		command -v npm >/dev/null || echo npm
		;;
	deb)
		echo debhelper dh-dkms
		;;
	check-packages)
		echo debootstrap e2fsprogs
		;;
	debug-kernel)
		echo bc bison flex debian-archive-keyring "$KERNEL_CLANG"
		;;
	bench)
		echo libbenchmark-dev libunwind-dev openssl perl time jq x264 python3-numpy \
			libopenblas0-pthread
		;;
	lint)
		echo clang-format shellcheck sparse git perl jq
		;;
	esac
}

as_root()
{
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

# need_packages JOB...: installs what is missing on Debian 12 and 13, and lists it elsewhere.
need_packages()
{
	local job package missing=()

	for job in "$@"; do
		for package in $(packages_for "$job"); do
			[ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
				missing+=("$package")
		done
	done
	if [[ ! $(debian_release) =~ ^(bookworm|trixie)$ ]]; then
		die "this sets itself up only on Debian 12 and 13, from whose mirror its kernels come." \
			"Missing here, by their Debian names: ${missing[*]:-none}"
	fi
	# The lists also name the mirror from which guest kernels come.
	if [ ${#missing[@]} -gt 0 ] || [[ -z ${SFRAME_HAS_LISTS:-} && ! -e $CACHE/kernels/6.12/complete ]]; then
		say "Updating apt's package lists"
		as_root apt-get -qq update >&2
		export SFRAME_HAS_LISTS=1
	fi
	if [ ${#missing[@]} -gt 0 ]; then
		say "Installing: ${missing[*]}"
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get -qq install --no-install-recommends "${missing[@]}" >&2
	fi
}
