#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# How often do the analyser's rules agree with the compiler's, on stripped files whose CFI it is
# not shown? Prints, with tabs: what, against, ours, theirs, ratio, target. Each file's own figures
# go to standard error. Exits 1 if a target is missed.
#
#   tests/bench/analyser.sh BUILD_DIR
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"
# shellcheck source=scripts/lib/apt.sh
. "$ROOT/scripts/lib/apt.sh"
# shellcheck source=scripts/lib/arm64.sh
. "$ROOT/scripts/lib/arm64.sh"

[ $# -eq 1 ] || die "usage: analyser.sh BUILD_DIR"
check=$(realpath "$1/oracle/check-analyser")
LIBRARIES=/usr/lib/x86_64-linux-gnu
BY_GCC=(/usr/bin/{bash,dash,perl,git,make,tar,sed,grep,find,diff,gzip,sort,sqlite3,dpkg,x86_64-linux-gnu-as}
	"$LIBRARIES"/lib{c.so.6,m.so.6,z.so.1,lzma.so.5,zstd.so.1,sqlite3.so.0,xml2.so.2,pcre2-8.so.0}
	"$LIBRARIES"/lib{ssl.so.3,elf.so.1,dw.so.1,tinfo.so.6,systemd.so.0})
CPP=(/usr/bin/cmake "$LIBRARIES"/lib{stdc++.so.6,apt-pkg.so.6.0,fmt.so.9,clang-cpp.so.14})

# Debian builds its C with GCC, so these are built here from its source packages.
build_with_clang()
(
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	cd "$work"
	use_suites bookworm
	sed -i 's/^deb /deb-src /' apt/sources.list
	apt-get -qq update
	apt-get -qq source lua5.4 bzip2 zlib lz4 brotli &>log || die "cannot get the sources: $(<log)"
	mkdir out
	build()
	{
		for level in O2 Os; do
			clang -w -s "-$level" -fPIC -shared -Wl,-z,muldefs "${@:2}" -o "out/$1-$level.so"
		done
	}
	# Debian's rules would make this header.
	echo '#define DEB_HOST_MULTIARCH ""' >lua5.4-deb-multiarch.h
	build lua -I . lua5.4-*/src/l*.c
	build bzip2 bzip2-*/*.c
	build zlib -DHAVE_UNISTD_H zlib-*/*.c
	build lz4 lz4-*/lib/*.c
	build brotli -I brotli-*/c/include brotli-*/c/{common,dec,enc}/*.c
	mkdir -p "$CACHE"
	mv out "$1"
)

# report LANGUAGE MIN_RIGHT MAX_WRONG FILE...: with no limits, it only reports.
report()
{
	"$check" "${@:4}" | awk -F '\t' -v OFS='\t' -v language="$1" -v min="$2" -v max="$3" '
	{
		printf "%s: %.2f%% agree, %.3f%% wrong\n", $1, 100 * $3 / $2, 100 * $4 / $2 >"/dev/stderr"
		all += $2; right += $3; wrong += $4
	}
	END {
		files = NR " " language " files with no CFI: "
		print files "rules that agree", "all instructions", right, all,
			sprintf("%.2f%%", 100 * right / all), min ? "at least " min "%" : "report"
		print files "wrong rules", "all instructions", wrong, all,
			sprintf("%.3f%%", 100 * wrong / all), max ? "at most " max "%" : "report"
		exit min && (100 * right / all < min || 100 * wrong / all > max)
	}'
}

by_clang=$CACHE/built-by-clang
[ -d "$by_clang" ] || build_with_clang "$by_clang"
report C 99 0.05 "${BY_GCC[@]}" "$by_clang"/*.so
report C++ '' '' "${CPP[@]}"
arm64=$(arm64_sysroot)
report 'arm64 C' '' '' "$arm64"/usr/bin/{bash,dash,make,sed,grep,find,diff,sort,gawk} \
	"$arm64"/usr/lib/aarch64-linux-gnu/lib{c.so.6,m.so.6,z.so.1,lzma.so.5,zstd.so.1,ssl.so.3,elf.so.1,dw.so.1}
