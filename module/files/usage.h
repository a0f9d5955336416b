/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reference count that frees nothing. What loses its last reference joins a
 * queue, in which it waits to be used again or evicted.
 *
 * Each run of a program takes and drops the only reference to its file, and must
 * not need a lock for that. So a thing that is used again stays in the queue, and
 * is sorted out only when it reaches the front.
 */
#ifndef SFU_USAGE_H
#define SFU_USAGE_H

#include <linux/atomic.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/rbtree.h>
#include <linux/uidgid.h>

/* What is worth less is evicted first. */
enum sfu_worth {
	SFU_DOOMED,		/* nothing can find it again, so it goes at once */
	SFU_CACHED,
	SFU_KEPT,		/* only a limit evicts it, and memory pressure does not */
	SFU_NR_WORTHS
};

/* Only usage.c writes to it. */
struct sfu_usage {
	atomic_long_t state;	/* the count of references, above three flags */
	kuid_t owner;		/* who is charged, and whose limit can evict it */
	enum sfu_worth worth;
	size_t bytes;
	struct llist_node released;
	struct list_head by_age;	/* empty unless it is in the queue */
	struct rb_node by_owner;
	unsigned long rcu_state;	/* from when it joined the queue */
};

/* The caller gets the first reference. */
void sfu_usage_init(struct sfu_usage *usage, kuid_t owner, size_t bytes);

/* These take no lock. Getting fails once the thing has been taken for eviction. */
bool sfu_usage_try_get(struct sfu_usage *usage);
bool sfu_usage_is_used(const struct sfu_usage *usage);
/* True if sfu_usage_collect() should be called soon. */
bool sfu_usage_put(struct sfu_usage *usage);
/* About all that memory pressure could evict. */
size_t sfu_usage_reclaimable_bytes(void);

/* The rest need sfu_files_lock. This one queues what has lost its last reference. */
void sfu_usage_collect(void);
void sfu_usage_change(struct sfu_usage *usage, kuid_t owner, enum sfu_worth worth, size_t bytes);

/* These take what has been unused longest, or give NULL. The caller must then free it. */
struct sfu_usage *sfu_usage_take_oldest(enum sfu_worth at_most);
struct sfu_usage *sfu_usage_take_oldest_of(kuid_t owner);
/* Of what has been taken: whether a sample can still hold a pointer to it. */
bool sfu_usage_may_have_readers(const struct sfu_usage *usage);

#endif /* SFU_USAGE_H */
