/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reference count that frees nothing. What loses its last reference joins a
 * queue, from which it can be revived or evicted. Finding something to evict
 * therefore never looks at what is in use.
 */
#ifndef SFU_USAGE_H
#define SFU_USAGE_H

#include <linux/atomic.h>
#include <linux/rbtree_types.h>
#include <linux/uidgid.h>

struct sfu_usage {
	atomic_t refs;
	kuid_t owner;		/* whose limit can evict it */
	/* Linked only while it has no reference */
	struct list_head by_age;
	struct rb_node by_owner;
};

static inline void sfu_usage_init(struct sfu_usage *usage, kuid_t owner)
{
	atomic_set(&usage->refs, 1);
	usage->owner = owner;
}

/* The queue is sorted by owner, so the caller holds a reference, which keeps @usage off it. */
static inline void sfu_usage_set_owner(struct sfu_usage *usage, kuid_t owner)
{
	usage->owner = owner;
}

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
 * The caller serialises these two, or one could revive what the other evicts.
 * Taking removes what has been unused longest, with @owner only theirs, or gives NULL.
 */
void sfu_usage_revive(struct sfu_usage *usage);
struct sfu_usage *sfu_usage_take_oldest(const kuid_t *owner);

#endif /* SFU_USAGE_H */
