#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The module builds, with CONFIG_WERROR, against copies of the headers that each lack one
# feature. A distribution's backports make such mixtures.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../../scripts/lib/common.sh"

# Each replaced another interface, which only a real older kernel has.
REPLACEMENTS='FILE_LOCK_CORE FOLIOS FTRACE_REGS INODE_GET_MTIME READ_FOLIO SHRINKER_ALLOC
	SHRINKER_NAMES VMA_ITERATOR'

# FEATURE KERNEL NAME...: the names vanish from that kernel's headers and exports.
removals()
{
	cat <<-'END'
		AUPROBE 6.12 auprobe
		CANCEL_WORK 6.12 cancel_work
		FILE_USER_PATH 6.12 file_user_path
		FIND_GE_PID 6.12 find_ge_pid
		FOLL_NOFAULT 6.12 FOLL_NOFAULT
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

build_without()
{
	local feature=$1 kernel headers name
	kernel=$("$ROOT/scripts/get-kernel" "$2")
	headers=$work/src/$(basename "$(readlink "$kernel/build")")
	shift 2

	# sed replaces a file that it edits, so the originals of these links are safe.
	rm -rf "${work:?}"/*
	cp -al "$kernel/root/usr/src" "$work/src"
	sed -i "s|$kernel/root/usr/src|$work/src|" "$headers/Makefile"
	for name in "$@"; do
		grep -rlIZw "$name" "$work/src" | xargs -0 sed -i "s/\b$name\b/removed_$name/g"
	done
	cp -r "$ROOT"/{Kbuild,include,module} "$work"
	make -s -C "$headers" M="$work" W=1 CONFIG_WERROR=y modules || die "it fails without $feature"
	! grep -w "SFU_HAVE_$feature" "$work/kernel_features.h" || die "$feature was not taken out"
	echo "it builds without $feature"
}

mkdir -p "$CACHE"
work=$(mktemp -d -p "$CACHE")
trap 'rm -rf "$work"' EXIT

oldest=$("$ROOT/scripts/build-module" 5.10)
for feature in $REPLACEMENTS; do
	! grep -w "SFU_HAVE_$feature" "${oldest%/*}/kernel_features.h" || die "no kernel lacks $feature"
done
while read -ra removal; do
	build_without "${removal[@]}"
done < <(removals)
