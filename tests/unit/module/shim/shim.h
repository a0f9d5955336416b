/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enough of a kernel, with one thread, for the files that tests compile natively. */
#ifndef SFU_SHIM_H
#define SFU_SHIM_H

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "core/base.h"
#include "shim_lists.h"

#define kuid_t		u32
#define pid_t		int
#define gfp_t		unsigned int
#define refcount_t	int
#define atomic_long_t	long
#define __rcu

#define PAGE_SHIFT		0	/* so that addresses and offsets count pages */
#define UPROBE_XOL_SLOT_BYTES	1
#define GFP_NOWAIT		0U
#define GFP_KERNEL		1U

#define READ_ONCE(x)			(x)
#define lockdep_assert_held(lock)	shim_check(*(lock), #lock " is held")
#define rcu_dereference_protected(pointer, ...)	(pointer)

struct rcu_head {
	struct rcu_head *next;
	void (*callback)(struct rcu_head *head);
	void *memory;		/* to free, if there is no callback */
};

struct mutex {
	bool is_held;
};

struct work_struct {
	bool unused;
};

struct mm_struct {
	bool mmap_lock;
};

struct file {
	int refs;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_pgoff;
	unsigned long vm_flags;
	void *anon_vma;
	struct file *vm_file;
};

struct task_struct {
	struct mm_struct *mm;
};

/* What tests control and observe. */
extern unsigned long *const shim_max_user_bytes, *const shim_max_total_bytes;
extern long shim_allocations_until_failure;	/* negative: none fails */
extern size_t shim_live_allocations;
extern struct task_struct shim_task;

void shim_check(bool holds, const char *what);
/* No grace period ends until this is called. */
void synchronize_rcu(void);

/* The rest has names that would upset C++. */
#ifndef __cplusplus

void *shim_alloc(size_t size, bool zeroed);
void shim_free(void *memory);
void shim_free_later(struct rcu_head *head, void *memory);
void call_rcu(struct rcu_head *head, void (*callback)(struct rcu_head *head));
unsigned long get_state_synchronize_rcu(void);
void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

#define SZ_2G			(2UL << 30)
#define WRITE_ONCE(x, value)	((x) = (value))
#define VM_WRITE		0x1
#define VM_ACCOUNT		0x2
#define VM_NORESERVE		0x4
/* These tests have one thread. */
#define data_race(value)	(value)
#define max_t(type, a, b)	((type)(a) > (type)(b) ? (type)(a) : (type)(b))
#define min_t(type, a, b)	((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define max(a, b)		((a) > (b) ? (a) : (b))
#define size_add(a, b)		((a) > SIZE_MAX - (b) ? SIZE_MAX : (a) + (b))
#define WARN_ONCE(condition, ...)	shim_check(!(condition), #condition)
#define ERR_PTR(error)		((void *)(long)(error))
#define IS_ERR(pointer)		((unsigned long)(pointer) >= -4095UL)
#define current			(&shim_task)
#define cond_resched()		((void)0)
#define sfu_is_uprobe_page(...)	false

#define module_param(name, ...)		unsigned long *const shim_##name = &name
#define MODULE_PARM_DESC(name, text)	static_assert(sizeof(text), #name)

#define GLOBAL_ROOT_UID	0
#define uid_eq(a, b)	((a) == (b))
#define uid_lt(a, b)	((a) < (b))
#define uid_gt(a, b)	((a) > (b))
#define __kuid_val(uid)	(uid)

#define atomic64_t			s64
#define atomic64_inc_return(count)	(++*(count))
#define atomic_long_read(count)		(*(count))
#define atomic_long_set(count, n)	(*(count) = (n))
#define atomic_long_add_unless(count, n, not)	(*(count) != (not) && (*(count) += (n)))
#define atomic_long_cmpxchg		__sync_val_compare_and_swap
#define atomic_long_try_cmpxchg(count, old, next)	__sync_bool_compare_and_swap(count, *(old), next)
#define refcount_read(count)		(*(count))
#define refcount_set(count, n)		(*(count) = (n))
#define refcount_inc(count)		(++*(count))
#define refcount_dec_and_test(count)	(!--*(count))
/* The tests have one thread, so the barriers order nothing. */
#define smp_store_release(place, value)	(*(place) = (value))
#define smp_acquire__after_ctrl_dep()	((void)0)	/* the same */
#define rcu_assign_pointer		WRITE_ONCE
#define poll_state_synchronize_rcu(state)	((state) != get_state_synchronize_rcu())

#define __read_mostly
#define siphash_key_t			u64
#define get_random_bytes(to, size)	memset(to, 4, size)
#define siphash_1u64(word, key)		((word) ^ *(key))

#define __GFP_NOWARN			0
#define __GFP_NORETRY			0
#define __GFP_ACCOUNT			0
#define gfpflags_allow_blocking(gfp)	((gfp) & GFP_KERNEL)
#define kzalloc(size, gfp)		((void)(gfp), shim_alloc(size, true))
#define kmalloc(size, gfp)		((void)(gfp), shim_alloc(size, false))
#define kfree				shim_free
#define kfree_rcu(memory, member)	shim_free_later(&(memory)->member, memory)

static inline struct file *get_file(struct file *open_file)
{
	open_file->refs++;
	return open_file;
}

#endif /* !__cplusplus */

#endif /* SFU_SHIM_H */
