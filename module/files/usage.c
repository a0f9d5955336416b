// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/rcupdate.h>

#include "compat.h"
#include "files/budget.h"
#include "files/usage.h"

#define QUEUED		1L	/* it is in the queue, or in the list of released things */
#define USED_AGAIN	2L	/* since it joined the queue */
#define TAKEN		4L
#define ONE_REFERENCE	8L

static LLIST_HEAD(released);
static struct list_head by_age[SFU_NR_WORTHS] = {
	LIST_HEAD_INIT(by_age[SFU_DOOMED]),
	LIST_HEAD_INIT(by_age[SFU_CACHED]),
	LIST_HEAD_INIT(by_age[SFU_KEPT]),
};

static struct rb_root by_owner = RB_ROOT;	/* rb_add() keeps each owner's in order of age */
static size_t num_queued, reclaimable_bytes;

void sfu_usage_init(struct sfu_usage *usage, kuid_t owner, size_t bytes)
{
	atomic_long_set(&usage->state, ONE_REFERENCE);
	usage->owner = owner;
	usage->worth = SFU_CACHED;
	usage->bytes = bytes;
	INIT_LIST_HEAD(&usage->by_age);
}

bool sfu_usage_try_get(struct sfu_usage *usage)
{
	return atomic_long_add_unless(&usage->state, ONE_REFERENCE, TAKEN);
}

bool sfu_usage_is_used(const struct sfu_usage *usage)
{
	return atomic_long_read(&usage->state) >= ONE_REFERENCE;
}

bool sfu_usage_put(struct sfu_usage *usage)
{
	long old = atomic_long_read(&usage->state), next;

	do {
		next = old == ONE_REFERENCE ? QUEUED : old - ONE_REFERENCE;
		if (old & QUEUED)
			next |= USED_AGAIN;
	} while (!atomic_long_try_cmpxchg(&usage->state, &old, next));

	if (old == ONE_REFERENCE)
		llist_add(&usage->released, &released);
	return old == ONE_REFERENCE;
}

static struct sfu_usage *usage_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct sfu_usage, by_owner);
}

static int compare_owner(const void *key, const struct rb_node *node)
{
	kuid_t uid = *(const kuid_t *)key, owner = usage_of(node)->owner;

	return uid_gt(uid, owner) - uid_lt(uid, owner);
}

static bool has_lower_owner(struct rb_node *node, const struct rb_node *other)
{
	return uid_lt(usage_of(node)->owner, usage_of(other)->owner);
}

static void count_unused(const struct sfu_usage *usage, long bytes)
{
	sfu_budget_add_unused(usage->owner, bytes);
	if (usage->worth != SFU_KEPT)
		WRITE_ONCE(reclaimable_bytes, reclaimable_bytes + bytes);
}

/* Puts it at the back of the queue. If it is in use again, its last put will bring it back. */
static void enqueue(struct sfu_usage *usage)
{
	long old = atomic_long_read(&usage->state), next;

	do {
		next = old < ONE_REFERENCE ? QUEUED : old & ~(QUEUED | USED_AGAIN);
	} while (!atomic_long_try_cmpxchg(&usage->state, &old, next));
	if (next != QUEUED)
		return;

	usage->rcu_state = get_state_synchronize_rcu();
	list_add_tail(&usage->by_age, &by_age[usage->worth]);
	rb_add(&usage->by_owner, &by_owner, has_lower_owner);
	num_queued++;
	count_unused(usage, usage->bytes);
}

static void dequeue(struct sfu_usage *usage)
{
	list_del_init(&usage->by_age);
	rb_erase(&usage->by_owner, &by_owner);
	num_queued--;
	count_unused(usage, -usage->bytes);
}

void sfu_usage_collect(void)
{
	struct llist_node *oldest = llist_reverse_order(llist_del_all(&released));
	struct sfu_usage *usage, *next;

	llist_for_each_entry_safe(usage, next, oldest, released)
		enqueue(usage);
}

void sfu_usage_change(struct sfu_usage *usage, kuid_t owner, enum sfu_worth worth, size_t bytes)
{
	bool is_queued = !list_empty(&usage->by_age);

	if (is_queued)
		dequeue(usage);
	usage->owner = owner;
	usage->worth = worth;
	usage->bytes = bytes;
	if (is_queued)
		enqueue(usage);
}

static bool try_to_take(struct sfu_usage *usage)
{
	dequeue(usage);
	if (atomic_long_cmpxchg(&usage->state, QUEUED, TAKEN) == QUEUED)
		return true;
	enqueue(usage);
	return false;
}

/* Programs can keep using all that is queued, so the search ends after two rounds. */
struct sfu_usage *sfu_usage_take_oldest(enum sfu_worth at_most)
{
	size_t tries = 2 * num_queued;
	struct sfu_usage *usage;
	enum sfu_worth worth;

	for (worth = SFU_DOOMED; worth <= at_most; worth++) {
		for (; tries && !list_empty(&by_age[worth]); tries--) {
			usage = list_first_entry(&by_age[worth], struct sfu_usage, by_age);
			if (try_to_take(usage))
				return usage;
		}
	}
	return NULL;
}

struct sfu_usage *sfu_usage_take_oldest_of(kuid_t owner)
{
	struct sfu_usage *usage;
	size_t tries;

	for (tries = 2 * num_queued; tries; tries--) {
		usage = usage_of(rb_find_first(&owner, &by_owner, compare_owner));
		if (!usage || try_to_take(usage))
			return usage;
	}
	return NULL;
}

bool sfu_usage_may_have_readers(const struct sfu_usage *usage)
{
	return !poll_state_synchronize_rcu(usage->rcu_state);
}

size_t sfu_usage_reclaimable_bytes(void)
{
	return READ_ONCE(reclaimable_bytes);
}
