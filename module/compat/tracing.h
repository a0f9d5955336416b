/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ftrace, perf and uprobes. Include it through compat.h. */
#ifndef SFU_COMPAT_TRACING_H
#define SFU_COMPAT_TRACING_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/preempt.h>
#include <linux/sched.h>
#ifdef CONFIG_UNWIND_USER
#include <linux/unwind_user_types.h>
#endif
#include <linux/uprobes.h>

/* Linux 5.11 gave callbacks their own kind of registers, and 6.2 added these accessors. */
#ifndef SFU_HAVE_FTRACE_REGS
#define ftrace_regs				pt_regs
#define ftrace_regs_get_argument		regs_get_kernel_argument
#define ftrace_regs_set_instruction_pointer	instruction_pointer_set
#else
#ifndef SFU_HAVE_FTRACE_ACCESSORS
#define ftrace_regs_get_argument(fregs, n)	regs_get_kernel_argument(&(fregs)->regs, n)
#endif
#ifndef CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS
/* The kernel's own macro does nothing there, and the callback has all registers. */
#undef ftrace_regs_set_instruction_pointer
#define ftrace_regs_set_instruction_pointer(fregs, ip) \
	instruction_pointer_set(arch_ftrace_get_regs(fregs), ip)
#elif !defined(SFU_HAVE_FTRACE_ACCESSORS) && !defined(ftrace_regs_set_instruction_pointer)
#define ftrace_regs_set_instruction_pointer	ftrace_instruction_pointer_set
#endif
#endif

/* The flags with which a callback gets its function's arguments, and is never skipped. */
#ifdef SFU_HAVE_FTRACE_RECURSION_SAFE
#define SFU_FTRACE_FLAGS (FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_RECURSION_SAFE)
#elif !defined(CONFIG_HAVE_DYNAMIC_FTRACE_WITH_ARGS)
#define SFU_FTRACE_FLAGS FTRACE_OPS_FL_SAVE_REGS
#else
#define SFU_FTRACE_FLAGS 0
#endif

/* Exported since Linux 6.2. Without it, an empty hash of a few bytes stays behind. */
#ifndef SFU_HAVE_FTRACE_FREE_FILTER
#define ftrace_free_filter(ops) ftrace_set_filter(ops, NULL, 0, 1)
#endif

/*
 * Whether a spinlock_t can be taken, as the allocator does. Under PREEMPT_RT it
 * sleeps, and ftrace turns preemption off for a function that has a second tracer.
 */
static inline bool sfu_may_lock(void)
{
	return !IS_ENABLED(CONFIG_PREEMPT_RT) || preemptible();
}

/* Before Linux 6.2 a task has one context of perf events for hardware, and one for the rest. */
#ifdef SFU_HAVE_ONE_PERF_CONTEXT
#define SFU_NR_PERF_CONTEXTS	1
#define SFU_PERF_CONTEXTS	(&current->perf_event_ctxp)
#else
#define SFU_NR_PERF_CONTEXTS	perf_nr_task_contexts
#define SFU_PERF_CONTEXTS	(current->perf_event_ctxp)
#endif

/* The instruction under the uprobe whose handlers are running, or NULL. */
static inline const u8 *sfu_probed_instruction(void)
{
#ifdef SFU_HAVE_AUPROBE
	if (current->utask && current->utask->auprobe)
		return (const u8 *)&current->utask->auprobe->insn;
#endif
	return NULL;
}

/* Whether @vma is one that the kernel made, and shows by this name. */
static inline bool sfu_is_special_mapping(const struct vm_area_struct *vma, const char *wanted)
{
	const char *name;

	if (vma->vm_file || !vma->vm_ops || !vma->vm_ops->name)
		return false;
	name = vma->vm_ops->name((struct vm_area_struct *)vma);
	return name && !strcmp(name, wanted);
}

/*
 * Return probes return to the first slot of a page that uprobes maps into the
 * process. Its address is in a private struct, so the page is known by its name.
 */
static inline bool sfu_is_uprobe_page(struct vm_area_struct *vma)
{
	const unsigned long flags = VM_EXEC | VM_IO | VM_DONTCOPY;

	return (vma->vm_flags & flags) == flags && sfu_is_special_mapping(vma, "[uprobes]");
}

#endif /* SFU_COMPAT_TRACING_H */
