/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reference count that frees nothing. What loses its last reference joins a
 * queue, from which it can be revived or evicted. Finding something to evict
 * therefore never looks at what is in use.
 */
#ifndef SFU_USAGE_H
#define SFU_USAGE_H

#include <linux/atomic.h>
#include <linux/rbtree.h>
#include <linux/uidgid.h>

/* What is worth less is evicted first. */
enum sfu_worth {
	SFU_DOOMED,		/* nothing can find it again, so it goes at once */
	SFU_CACHED,
	SFU_KEPT,		/* nothing would make it again, so only a limit evicts it */
	SFU_NR_WORTHS
};

struct sfu_usage {
	atomic_t refs;
	/* The queues depend on these three, so whoever changes one holds a reference. */
	kuid_t owner;		/* whose limit can evict it */
	enum sfu_worth worth;
	size_t bytes;
	/* Valid only while it has no reference */
	unsigned long rcu_state;
	struct list_head by_age;
	struct rb_node by_owner;
};

/* @doomed is called, under a spinlock, when something that is doomed loses its last reference. */
void sfu_usage_init(void (*doomed)(void));

static inline bool sfu_usage_is_used(const struct sfu_usage *usage)
{
	return atomic_read(&usage->refs);
}

static inline void sfu_usage_get(struct sfu_usage *usage)
{
	atomic_inc(&usage->refs);
}

/* Does not sleep. */
void sfu_usage_put(struct sfu_usage *usage);

/*
 * The caller serialises these three, or one could revive what another evicts.
 * Taking removes what has been unused longest, or gives NULL.
 */
void sfu_usage_revive(struct sfu_usage *usage);
struct sfu_usage *sfu_usage_take_oldest(enum sfu_worth at_most);
struct sfu_usage *sfu_usage_take_oldest_of(kuid_t owner);

/* Of what has been taken: whether a reader under RCU can still hold a pointer to it. */
bool sfu_usage_may_have_readers(const struct sfu_usage *usage);

/* All that is unused and not kept. */
size_t sfu_usage_reclaimable_bytes(void);

#endif /* SFU_USAGE_H */
