/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tasks, work, locks and small helpers. Include it through compat.h. */
#ifndef SFU_COMPAT_LIB_H
#define SFU_COMPAT_LIB_H

#include <linux/lockdep.h>
#include <linux/overflow.h>
#include <linux/pid_namespace.h>
#include <linux/rbtree.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>
#include <linux/task_work.h>
#include <linux/version.h>
#include <linux/workqueue.h>

/*
 * From 5.19 on, the check of a hardened copy took vmap_area_lock, which a sample can have
 * interrupted. The fix, in 6.4 and in updates of 6.1, changed no header that could be probed.
 */
static inline bool sfu_bpf_reads_can_deadlock(void)
{
#if defined(CONFIG_HARDENED_USERCOPY) && defined(LINUX_VERSION_MAJOR)
	if (LINUX_VERSION_MAJOR == 5)
		return LINUX_VERSION_PATCHLEVEL == 19;
	if (LINUX_VERSION_MAJOR == 6 && LINUX_VERSION_PATCHLEVEL < 4)
		return LINUX_VERSION_PATCHLEVEL != 1 || LINUX_VERSION_SUBLEVEL < 50;
#endif
	return false;
}

/* Distributions export it, and mainline does not. mm/defer.c has another way. */
#define SFU_CAN_ADD_TASK_WORK __is_defined(SFU_HAVE_TASK_WORK_ADD)

static inline bool sfu_add_task_work(struct callback_head *head)
{
#ifdef SFU_HAVE_TASK_WORK_ADD
	return !task_work_add(current, head, TWA_RESUME);
#else
	return false;
#endif
}

#ifndef SFU_HAVE_FIND_GE_PID
#define find_ge_pid(nr, ns) idr_get_next(&(ns)->idr, &(int){ nr })
#endif

/* Each of these only saves time or memory, so "no" is always a safe answer. */
#ifndef SFU_HAVE_CANCEL_WORK
#define cancel_work(work) ((void)(work), false)
#endif
#ifndef SFU_HAVE_POLL_RCU
#define poll_state_synchronize_rcu(state) ((void)(state), false)
#endif

/* Linux 5.13 and 5.15 added these macros. */
#ifndef lockdep_assert_not_held
#define lockdep_assert_not_held(lock) ((void)(lock))
#endif
#ifndef lockdep_assert
#define lockdep_assert(...) do { } while (0)
#endif

#ifndef SFU_HAVE_SIZE_ADD
static inline size_t size_add(size_t left, size_t right)
{
	return right > SIZE_MAX - left ? SIZE_MAX : left + right;
}
#endif

/* Linux 5.12 added these. */
#ifndef SFU_HAVE_RB_HELPERS
static inline void rb_add(struct rb_node *added, struct rb_root *root,
			  bool (*less)(struct rb_node *, const struct rb_node *))
{
	struct rb_node **slot, *above = NULL;

	for (slot = &root->rb_node; *slot;
	     slot = less(added, above) ? &above->rb_left : &above->rb_right)
		above = *slot;
	rb_link_node(added, above, slot);
	rb_insert_color(added, root);
}

static inline struct rb_node *rb_find_first(const void *key, const struct rb_root *root,
					    int (*compare)(const void *, const struct rb_node *))
{
	struct rb_node *at = root->rb_node, *lowest = NULL;

	for (; at; at = compare(key, at) > 0 ? at->rb_right : at->rb_left) {
		if (!compare(key, at))
			lowest = at;
	}
	return lowest;
}
#endif

/* Linux 6.10 added it. It exempts a variable from CONFIG_INIT_STACK_ALL_ZERO. */
#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized __attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

#endif /* SFU_COMPAT_LIB_H */
