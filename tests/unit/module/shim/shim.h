/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enough of a kernel, with one thread, for the files that tests compile natively. */
#ifndef SFU_SHIM_H
#define SFU_SHIM_H

#include <limits.h>
#include <stdlib.h>

#include "core/base.h"

#define kuid_t		u32
#define refcount_t	int
#define refcount_inc(count)	(++*(count))

/* What tests control and observe. */
extern unsigned long *const shim_max_user_bytes, *const shim_max_total_bytes;
extern bool shim_out_of_memory;
extern size_t shim_live_allocations;

/* No grace period ends until this is called. */
void rcu_barrier(void);

static inline size_t kmalloc_size_roundup(size_t size)
{
	return size > SIZE_MAX - 63 ? size : (size + 63) / 64 * 64;
}

/* The rest has names that would upset C++. */
#ifndef __cplusplus

void shim_check(bool holds, const char *what);
void *shim_alloc(size_t size, bool zeroed);
void shim_free(void *memory);

#define SZ_2G		(2UL << 30)
#define READ_ONCE(x)	(x)
#define WRITE_ONCE(x, value)	((x) = (value))
#define min(a, b)	((a) < (b) ? (a) : (b))
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max(a, b)	((a) > (b) ? (a) : (b))
#define size_add(a, b)	((a) > SIZE_MAX - (b) ? SIZE_MAX : (a) + (b))
#define struct_size(p, member, n)	(sizeof(*(p)) + (n) * sizeof(*(p)->member))
#define container_of(p, type, member)	((type *)((char *)(p) - offsetof(type, member)))
#define WARN_ONCE(condition, ...)	shim_check(!(condition), #condition)
#define pr_notice_ratelimited(text)	((void)(text))

#define module_param(name, ...)		unsigned long *const shim_##name = &name
#define MODULE_PARM_DESC(name, text)	static_assert(sizeof(text), #name)

#define GLOBAL_ROOT_UID	0
#define uid_eq(a, b)	((a) == (b))
#define __kuid_val(uid)	(uid)

#define atomic_long_t	long
#define atomic64_t	s64
#define atomic64_inc_return(count)	(++*(count))
#define atomic_long_read(count)		(*(count))
#define atomic_long_add(n, count)	(*(count) += (n))
#define atomic_long_sub(n, count)	(*(count) -= (n))
#define atomic64_read(count)		(*(count))
#define atomic64_inc(count)		(++*(count))
#define refcount_set(count, n)		(*(count) = (n))
#define refcount_dec_and_test(count)	(!--*(count))

#define __read_mostly
#define siphash_key_t			u64
#define get_random_bytes(to, size)	memset(to, 4, size)
#define siphash_1u64(word, key)		sframe_mix(*(key), word)

extern int shim_locks_held;

#define DEFINE_SPINLOCK(lock)		bool lock
#define lockdep_assert_held(lock)	shim_check(*(lock), #lock " is held")
#define might_sleep()			shim_check(!shim_locks_held, "no spinlock is held")

void spin_lock_bh(bool *lock);
void spin_unlock_bh(bool *lock);

#define kzalloc(size, ...)	shim_alloc(size, true)
#define kvmalloc(size, ...)	shim_alloc(size, false)
#define kfree			shim_free
#define kvfree			shim_free

struct rcu_head {
	struct rcu_head *next;
	void (*callback)(struct rcu_head *head);
};

void call_rcu(struct rcu_head *head, void (*callback)(struct rcu_head *head));

/* A hash table is a single chain, whose head is a node. */
struct hlist_node {
	struct hlist_node *next;
	struct hlist_node *previous;
};

void shim_link(struct hlist_node *head, struct hlist_node *node);
void hash_del(struct hlist_node *node);

#define DEFINE_HASHTABLE(name, ...)	struct hlist_node name = { &name, &name }
#define hash_add(table, node, ...)	shim_link(&(table), node)
#define hash_for_each_possible(table, item, member, ...)				\
	for (struct hlist_node *at = (table).next;					\
	     at != &(table) && ((item) = container_of(at, __typeof__(*(item)), member));	\
	     at = at->next)

#endif /* !__cplusplus */

#endif /* SFU_SHIM_H */
