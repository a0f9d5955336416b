#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The module builds, with CONFIG_WERROR, against copies of the headers that each lack one
# feature. A distribution's backports make such mixtures.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

# Each replaced another interface, which only a real older kernel has.
REPLACEMENTS='FOLIOS FTRACE_REGS INODE_GET_MTIME ONE_PERF_CONTEXT READ_FOLIO SHRINKER_ALLOC
	SHRINKER_NAMES VMA_ITERATOR'

# FEATURE KERNEL NAME...: the names vanish from that kernel's headers and exports.
removals()
{
	cat <<-'END'
		AUPROBE 6.12 auprobe
		CANCEL_WORK 6.12 cancel_work
		FILE_USER_PATH 6.12 file_user_path
		FIND_GE_PID 6.12 find_ge_pid
		FTRACE_FREE_FILTER 6.12 ftrace_free_filter
		INODE_GET_CTIME 6.1 inode_get_ctime
		INVALIDATE_LOCK 6.12 filemap_invalidate_lock_shared filemap_invalidate_unlock_shared
		KMALLOC_SIZE_ROUNDUP 6.12 kmalloc_size_roundup
		MMPUT_ASYNC 6.12 mmput_async
		POLL_RCU 6.12 poll_state_synchronize_rcu
		RB_HELPERS 6.12 rb_add rb_find_first
		READ_MAPPING_FOLIO 6.12 read_mapping_folio
		SIZE_ADD 6.12 size_add
		TASK_WORK_ADD 6.12 task_work_add
		VMA_LOOKUP 6.12 vma_lookup
	END
}

# make_without KERNEL NAME...
make_without()
{
	local kernel headers name cross=()
	kernel=$("$ROOT/scripts/get-kernel" "$1")
	headers=$work/src/$(basename "$(readlink "$kernel/build")")
	[[ $1 != *arm64 ]] || cross=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
	shift

	# sed replaces a file that it edits, so the originals of these links are safe.
	rm -rf "${work:?}"/*
	cp -al "$kernel/root/usr/src" "$work/src"
	sed -i "s|$kernel/root/usr/src|$work/src|" "$headers/Makefile"
	for name in "$@"; do
		grep -rlIZw "$name" "$work/src" | xargs -0 sed -i "s/\b$name\b/removed_$name/g"
	done
	cp -r "$ROOT"/{Kbuild,include,module} "$work"
	make -s -C "$headers" M="$work" W=1 CONFIG_WERROR=y "${cross[@]}" modules
}

build_without()
{
	make_without "${@:2}" || die "it fails without $1"
	! grep -w "SFU_HAVE_$1" "$work/kernel_features.h" || die "$1 was not taken out"
	echo "it builds without $1"
}

mkdir -p "$CACHE"
work=$(mktemp -d -p "$CACHE")
trap 'rm -rf "$work"' EXIT

oldest=$("$ROOT/scripts/build-module" 5.10)
for feature in $REPLACEMENTS; do
	! grep -w "SFU_HAVE_$feature" "${oldest%/*}/kernel_features.h" || die "no kernel lacks $feature"
done
# Late updates of 5.15 have much of 5.16, but no folios.
complaints=$(make_without 6.1-arm64 filemap_get_folio 2>&1) || true
[[ $complaints == *'5.16 or later on arm64'* ]] || die "an older arm64 kernel is not refused by name"
while read -ra removal; do
	build_without "${removal[@]}"
done < <(removals)
