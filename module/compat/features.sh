#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Prints a header that says what a kernel tree has. Distributions backport and
# patch, so its version number does not tell.
#
#   features.sh MODULE_SYMVERS COMPILER [FLAG...]
set -eu

symvers=$1
shift

# Each feature is there if its statement compiles.
probes()
{
	cat <<'END'
AUPROBE			(void)current->utask->auprobe->insn
FILE_PERMISSION		file_permission(file, MAY_READ)
FILE_USER_PATH		file_user_path(file)
FOLIOS			folio_wait_locked_killable(filemap_get_folio(mapping, 0))
FTRACE_ACCESSORS	(void)ftrace_regs_get_argument((struct ftrace_regs *)file, 0)
FTRACE_RECURSION_SAFE	(void)FTRACE_OPS_FL_RECURSION_SAFE
FTRACE_REGS		ftrace_get_regs(NULL)
INODE_GET_CTIME		inode_get_ctime(mapping->host)
INODE_GET_MTIME		inode_get_mtime(mapping->host)
INVALIDATE_LOCK		filemap_invalidate_lock_shared(mapping)
KMALLOC_SIZE_ROUNDUP	kmalloc_size_roundup(1)
ONE_PERF_CONTEXT	(void)current->perf_event_ctxp->nr_events
POLL_RCU		poll_state_synchronize_rcu(0)
PRE_CONTENT_EVENTS	(void)(FMODE_FSNOTIFY_HSM(file->f_mode) + SB_I_ALLOW_HSM)
RB_HELPERS		rb_add(NULL, NULL, NULL), rb_find_first(NULL, NULL, NULL)
READ_FOLIO		(void)mapping->a_ops->read_folio
READ_MAPPING_FOLIO	read_mapping_folio(mapping, 0, file)
SHRINKER_ALLOC		shrinker_alloc(0, "name")
SHRINKER_NAMES		(void)!register_shrinker(NULL, "name")
SIZE_ADD		(void)!size_add(1, 1)
VMA_ITERATOR		vma_next((struct vma_iterator *)file)
VMA_LOOKUP		vma_lookup(current->mm, 0)
NOTHING			(void)this_must_not_compile
END
}

# Each of these is declared in every kernel, and only the list of exports tells them apart.
EXPORTS='__fput_sync cancel_work find_ge_pid ftrace_free_filter mmput_async task_work_add'

# One run of the compiler tries them all. To it, each is a file with the feature's name.
program()
{
	for header in fs ftrace lockdep mm overflow pagemap perf_event rbtree sched shrinker slab uprobes; do
		echo "#include <linux/$header.h>"
	done
	probes | while read -r name statement; do
		echo "#line 1 \"probe/$name\""
		echo "void probe_$name(struct file *file, struct address_space *mapping) { $statement; }"
	done
}

complaints=$(program | LC_ALL=C "$@" -Werror=implicit-function-declaration -fsyntax-only -xc - 2>&1) || true
case $complaints in
*probe/NOTHING:*) ;;
*) printf '%s\n' "$complaints" "sframe_unwind: this kernel's headers do not compile" >&2 && exit 1 ;;
esac
[ -r "$symvers" ] || { echo "sframe_unwind: there is no $symvers; build the kernel first" >&2 && exit 1; }

probes | while read -r name statement; do
	case $complaints in
	*"probe/$name:"*) ;;
	*) echo "#define SFU_HAVE_$name 1" ;;
	esac
done
# An export with a namespace is for some other module.
awk -v wanted=" $EXPORTS " 'NF == 4 && index(wanted, " " $2 " ") {
	sub(/^_+/, "", $2)
	print "#define SFU_HAVE_" toupper($2) " 1"
}' "$symvers"
