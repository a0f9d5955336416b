// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module's ways into the kernel. A callback may run with preemption off, so it
 * takes only raw spinlocks unless sfu_may_lock() allows others.
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>

#include "arch.h"
#include "callers.h"
#include "compat.h"
#include "events.h"
#include "files/known.h"
#include "hooks.h"
#include "mm/update.h"
#include "sample.h"

#define argument(fregs, n) ((void *)ftrace_regs_get_argument(fregs, n))

static void notrace skip_stock_walker(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs)
{
}

static void notrace on_callchain(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				 struct ftrace_regs *fregs)
{
	struct perf_callchain_entry_ctx *chain = argument(fregs, 0);
	struct perf_callchain_entry *entry = chain->entry;
	bool is_full = chain->nr >= chain->max_stack || chain->contexts_maxed;
	u32 stored = sfu_sample(argument(fregs, 1), &entry->ip[entry->nr],
				is_full ? 0 : chain->max_stack - chain->nr);

	if (!stored)
		return;
	entry->nr += stored;
	chain->nr += stored;
	ftrace_regs_set_instruction_pointer(fregs, (unsigned long)skip_stock_walker);
}

#ifdef CONFIG_UNWIND_USER
static int notrace skip_deferred_walker(struct unwind_stacktrace *trace, unsigned int room)
{
	return 0;
}

/* perf can ask for one walk on the way back to user space, in place of one for each sample. */
static void notrace on_deferred(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				struct ftrace_regs *fregs)
{
	struct unwind_stacktrace *trace = argument(fregs, 0);

	trace->nr = sfu_sample(task_pt_regs(current), (u64 *)trace->entries,
			       ftrace_regs_get_argument(fregs, 1));
	if (trace->nr)
		ftrace_regs_set_instruction_pointer(fregs, (unsigned long)skip_deferred_walker);
}
#endif

static bool unhooking __read_mostly;

/*
 * Under PREEMPT_RT a callback can sleep on a spinlock, and ftrace frees its trampoline
 * without waiting for that. So RCU waits for it, and later ones may take no such lock.
 */
static bool notrace begin_tracking(void)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return false;
	rcu_read_lock();
	if (!READ_ONCE(unhooking))
		return false;
	preempt_disable();
	return true;
}

static void notrace end_tracking(bool is_atomic)
{
	if (is_atomic)
		preempt_enable();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		rcu_read_unlock();
}

static void notrace on_exit(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	bool is_atomic = begin_tracking();

	sfu_update_exited(argument(fregs, 0));
	end_tracking(is_atomic);
}

static void notrace on_fork(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	bool is_atomic = begin_tracking();

	sfu_update_forked(argument(fregs, 0), argument(fregs, 1));
	end_tracking(is_atomic);
}

/* mmap, mprotect and exec, and also each brk and each growth of a stack. */
static void notrace note_mapping(struct vm_area_struct *vma)
{
	if (vma->vm_flags & VM_EXEC) {
		bool is_atomic = begin_tracking();

		sfu_update_mapped(vma);
		if (vma->vm_file)
			trace_sframe_code_mapped(vma->vm_start, vma->vm_end);
		end_tracking(is_atomic);
	}
}

static void notrace on_mmap(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	note_mapping(argument(fregs, 0));
}

/* Before Linux 5.16, ftrace cannot reach perf's own code. */
static int notrace on_mmap_probe(struct kprobe *probe, struct pt_regs *regs)
{
	note_mapping((void *)regs_get_kernel_argument(regs, 0));
	return 0;
}

static void notrace on_mremap(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			      struct ftrace_regs *fregs)
{
	struct vm_area_struct **vma = argument(fregs, 0);

	if ((*vma)->vm_flags & VM_EXEC) {
		bool is_atomic = begin_tracking();

		sfu_update_moved(*vma, ftrace_regs_get_argument(fregs, 1),
				 ftrace_regs_get_argument(fregs, 2));
		end_tracking(is_atomic);
	}
}

static void notrace on_inode_end(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				 struct ftrace_regs *fregs)
{
	sfu_known_inode_ends(argument(fregs, 0));
}

struct hook {
	char function[24];
	struct ftrace_ops ops;
	struct kprobe probe;	/* if it has a handler, the way in where ftrace has none */
};

/* Clearing the ftrace_enabled sysctl would hide exits and leak spaces. Permanent hooks stop it. */
#define HOOK(name, callback, extra_flags, ...) \
	{ .function = name, \
	  .ops = { .func = callback, \
		   .flags = SFU_FTRACE_FLAGS | FTRACE_OPS_FL_PERMANENT | (extra_flags) }, \
	  __VA_ARGS__ }

/*
 * They are removed in reverse. So exits are seen for as long as spaces are made,
 * and changes for as long as stacks are walked.
 */
static struct hook hooks[] = {
	HOOK("clear_inode", on_inode_end, 0),
	HOOK("exit_mmap", on_exit, 0),
	HOOK("uprobe_dup_mmap", on_fork, 0),
	HOOK("copy_vma", on_mremap, 0),
	HOOK("perf_event_mmap", on_mmap, 0, .probe.pre_handler = on_mmap_probe),
	HOOK("perf_callchain_user", on_callchain, FTRACE_OPS_FL_IPMODIFY),
#ifdef CONFIG_UNWIND_USER
	HOOK("unwind_user", on_deferred, FTRACE_OPS_FL_IPMODIFY),
#endif
#ifdef SFU_ARCH_HIDES_LR
	/* The second is removed first, and so never acts on an old decision. */
	HOOK("perf_output_sample", sfu_on_sample_output, 0),
	HOOK("perf_reg_value", sfu_on_register_output, FTRACE_OPS_FL_IPMODIFY),
#endif
};

static int check_hooks_can_fire(void)
{
	const char *functions[ARRAY_SIZE(hooks)];
	unsigned int i;

	BUILD_BUG_ON(ARRAY_SIZE(hooks) > SFU_MAX_CALLED);
	for (i = 0; i < ARRAY_SIZE(hooks); i++)
		functions[i] = hooks[i].function;
	return sfu_callers_check(functions, ARRAY_SIZE(functions));
}

static int add_hook(struct hook *hook)
{
	int err = ftrace_set_filter(&hook->ops, hook->function, strlen(hook->function), 0);

	if (err && hook->probe.pre_handler) {
		hook->probe.symbol_name = hook->function;
		err = register_kprobe(&hook->probe);
		if (!err)
			goto free_filter;
	}
	if (err) {
		pr_err("this kernel cannot trace %s (error %d)\n", hook->function, err);
		goto free_filter;
	}
	err = register_ftrace_function(&hook->ops);
	if (!err)
		return 0;
	pr_err("cannot hook %s (error %d)%s\n", hook->function, err,
	       err == -EBUSY ? ": a livepatch replaces it, or kernel.ftrace_enabled is 0" : "");
free_filter:
	ftrace_free_filter(&hook->ops);
	return err;
}

/* Unregistering waits for callbacks that are running. */
static void remove_hooks(unsigned int count)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		WRITE_ONCE(unhooking, true);
		synchronize_rcu();
	}
	while (count--) {
		struct hook *hook = &hooks[count];

		if (hook->probe.symbol_name) {
			unregister_kprobe(&hook->probe);
		} else {
			unregister_ftrace_function(&hook->ops);
			ftrace_free_filter(&hook->ops);
		}
	}
}

int sfu_hooks_init(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		err = add_hook(&hooks[i]);
		if (err) {
			remove_hooks(i);
			return err;
		}
	}
	err = check_hooks_can_fire();
	if (err)
		sfu_hooks_exit();
	return err;
}

void sfu_hooks_exit(void)
{
	remove_hooks(ARRAY_SIZE(hooks));
}
