// SPDX-License-Identifier: GPL-2.0-or-later
/* The module's six ways into the kernel. A callback may run with preemption off. */
#include <linux/mm.h>

#include "arch.h"
#include "compat.h"
#include "files/watch.h"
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
	if (sfu_sample(argument(fregs, 0), argument(fregs, 1)))
		ftrace_regs_set_instruction_pointer(fregs, (unsigned long)skip_stock_walker);
}

static void notrace on_exit(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	sfu_update_exited(argument(fregs, 0));
}

static void notrace on_fork(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	sfu_update_forked(argument(fregs, 0), argument(fregs, 1));
}

/* mmap, mprotect and exec, and also each brk and each growth of a stack. */
static void notrace on_mmap(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs)
{
	struct vm_area_struct *vma = argument(fregs, 0);

	if (vma->vm_flags & VM_EXEC)
		sfu_update_mapped(vma);
}

static void notrace on_mremap(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			      struct ftrace_regs *fregs)
{
	struct vm_area_struct **vma = argument(fregs, 0);

	if ((*vma)->vm_flags & VM_EXEC)
		sfu_update_moved(*vma, ftrace_regs_get_argument(fregs, 1),
				 ftrace_regs_get_argument(fregs, 2));
}

static void notrace on_inode_end(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
				 struct ftrace_regs *fregs)
{
	sfu_watch_inode_ends(argument(fregs, 0));
}

struct hook {
	char function[24];
	struct ftrace_ops ops;
};

/* Clearing the ftrace_enabled sysctl would hide exits and leak spaces. Permanent hooks stop it. */
#define HOOK(name, callback, extra_flags) \
	{ .function = name, \
	  .ops = { .func = callback, .flags = FTRACE_OPS_FL_PERMANENT | (extra_flags) } }

/*
 * They are removed in reverse. So exits are seen for as long as spaces are made,
 * and changes for as long as stacks are walked.
 */
static struct hook hooks[] = {
	HOOK("clear_inode", on_inode_end, 0),
	HOOK("exit_mmap", on_exit, 0),
	HOOK("uprobe_dup_mmap", on_fork, 0),
	HOOK("copy_vma", on_mremap, 0),
	HOOK("perf_event_mmap", on_mmap, 0),
	HOOK("perf_callchain_user", on_callchain, FTRACE_OPS_FL_IPMODIFY),
};

static int add_hook(struct hook *hook)
{
	int err = ftrace_set_filter(&hook->ops, hook->function, strlen(hook->function), 0);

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
	while (count--) {
		unregister_ftrace_function(&hooks[count].ops);
		ftrace_free_filter(&hooks[count].ops);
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
	return 0;
}

void sfu_hooks_exit(void)
{
	remove_hooks(ARRAY_SIZE(hooks));
}
