/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module needs from a kernel, and all that differs between kernels. */
#ifndef SFU_COMPAT_H
#define SFU_COMPAT_H

#include <linux/fs.h>
#ifdef SFU_HAVE_FILELOCK_H
#include <linux/filelock.h>
#endif
#include <linux/fsnotify.h>
#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/shrinker.h>
#include <linux/uprobes.h>

#ifndef VMA_ITERATOR
#error "sframe_unwind needs Linux 6.1 or later"
#endif
#ifndef CONFIG_PERF_EVENTS
#error "sframe_unwind needs CONFIG_PERF_EVENTS"
#endif
#ifndef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#error "sframe_unwind needs CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE"
#endif
#ifndef CONFIG_UPROBES
#error "sframe_unwind needs CONFIG_UPROBES (CONFIG_UPROBE_EVENTS), whose hook shows it each fork"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "sframe_unwind does not support CONFIG_PREEMPT_RT: its hooks take spinlocks"
#endif

/* Linux 6.2 added these accessors. */
#ifndef ftrace_regs_get_argument
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#endif
#ifndef ftrace_regs_set_instruction_pointer
#define ftrace_regs_set_instruction_pointer ftrace_instruction_pointer_set
#endif

#ifndef SFU_HAVE_GET_CTIME
#define inode_get_ctime(inode) ((inode)->i_ctime)
#endif
#ifndef SFU_HAVE_GET_MTIME
#define inode_get_mtime(inode) ((inode)->i_mtime)
#endif

/* Before Linux 6.7, f_path is the overlay's path, which is the one to show. */
#ifndef SFU_HAVE_USER_PATH
#define file_user_path(file) (&(file)->f_path)
#endif

/* Linux 6.9 moved what locks and leases share into a struct of its own. */
#ifndef SFU_HAVE_LOCK_CORE
#define file_lock_core	file_lock
#define flc_list	fl_list
#define flc_owner	fl_owner
#endif

/* Whether a fanotify listener fills the file in as it is read. Linux 6.14 added that. */
static inline bool sfu_is_filled_on_access(const struct file *open_file)
{
#if defined(SB_I_ALLOW_HSM) && defined(CONFIG_FANOTIFY_ACCESS_PERMISSIONS)
	struct super_block *sb = file_inode(open_file)->i_sb;

	return FMODE_FSNOTIFY_HSM(open_file->f_mode) && (sb->s_iflags & SB_I_ALLOW_HSM) &&
	       fsnotify_sb_has_priority_watchers(sb, FSNOTIFY_PRIO_PRE_CONTENT);
#else
	return false;
#endif
}

/* Returns the shrinker that is in force, or NULL. Before Linux 6.7 that is @pattern itself. */
static inline struct shrinker *sfu_shrinker_register(struct shrinker *pattern)
{
#ifdef SFU_HAVE_SHRINKER_ALLOC
	struct shrinker *shrinker = shrinker_alloc(0, KBUILD_MODNAME);

	if (shrinker) {
		shrinker->count_objects = pattern->count_objects;
		shrinker->scan_objects = pattern->scan_objects;
		shrinker->seeks = pattern->seeks;
		shrinker_register(shrinker);
	}
	return shrinker;
#else
	return register_shrinker(pattern, KBUILD_MODNAME) ? NULL : pattern;
#endif
}

#ifndef SFU_HAVE_SHRINKER_ALLOC
#define shrinker_free unregister_shrinker
#endif

/* The instruction under the uprobe whose handlers are running, or NULL. */
static inline const u8 *sfu_probed_instruction(void)
{
#ifdef SFU_HAVE_AUPROBE
	if (current->utask && current->utask->auprobe)
		return current->utask->auprobe->insn;
#endif
	return NULL;
}

/*
 * Return probes return to the first slot of a page that uprobes maps into the
 * process. Its address is in a private struct, so the page is known by its name.
 */
static inline bool sfu_is_uprobe_page(struct vm_area_struct *vma)
{
	const unsigned long flags = VM_EXEC | VM_IO | VM_DONTCOPY;
	const char *name;

	if ((vma->vm_flags & flags) != flags || vma->vm_file || !vma->vm_ops || !vma->vm_ops->name)
		return false;
	name = vma->vm_ops->name(vma);
	return name && !strcmp(name, "[uprobes]");
}

#endif /* SFU_COMPAT_H */
