// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/rbtree.h>
#include <linux/rcupdate.h>
#include <linux/spinlock.h>

#include "compat.h"
#include "files/budget.h"
#include "files/usage.h"

/* Guards the next three, and each count while it reaches or leaves zero. A hook takes it. */
static DEFINE_SPINLOCK(unused_lock);
static struct list_head by_age[SFU_NR_WORTHS];
static struct rb_root by_owner = RB_ROOT;	/* rb_add() keeps each owner's in order of age */
static size_t reclaimable_bytes;

static void (*on_doomed)(void);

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
	lockdep_assert_held(&unused_lock);
	sfu_budget_add_unused(usage->owner, bytes);
	if (usage->worth != SFU_KEPT)
		WRITE_ONCE(reclaimable_bytes, reclaimable_bytes + bytes);
}

void sfu_usage_put(struct sfu_usage *usage)
{
	if (atomic_add_unless(&usage->refs, -1, 1))
		return;
	spin_lock(&unused_lock);
	if (atomic_dec_and_test(&usage->refs)) {
		usage->rcu_state = get_state_synchronize_rcu();
		list_add_tail(&usage->by_age, &by_age[usage->worth]);
		rb_add(&usage->by_owner, &by_owner, has_lower_owner);
		count_unused(usage, usage->bytes);
		if (usage->worth == SFU_DOOMED)
			on_doomed();
	}
	spin_unlock(&unused_lock);
}

static void dequeue(struct sfu_usage *usage)
{
	list_del(&usage->by_age);
	rb_erase(&usage->by_owner, &by_owner);
	count_unused(usage, -usage->bytes);
}

void sfu_usage_revive(struct sfu_usage *usage)
{
	if (atomic_inc_not_zero(&usage->refs))
		return;
	spin_lock(&unused_lock);
	dequeue(usage);
	sfu_usage_get(usage);
	spin_unlock(&unused_lock);
}

struct sfu_usage *sfu_usage_take_oldest(enum sfu_worth at_most)
{
	struct sfu_usage *usage = NULL;
	enum sfu_worth worth;

	spin_lock(&unused_lock);
	for (worth = SFU_DOOMED; !usage && worth <= at_most; worth++)
		usage = list_first_entry_or_null(&by_age[worth], struct sfu_usage, by_age);
	if (usage)
		dequeue(usage);
	spin_unlock(&unused_lock);
	return usage;
}

struct sfu_usage *sfu_usage_take_oldest_of(kuid_t owner)
{
	struct sfu_usage *usage;

	spin_lock(&unused_lock);
	usage = usage_of(rb_find_first(&owner, &by_owner, compare_owner));
	if (usage)
		dequeue(usage);
	spin_unlock(&unused_lock);
	return usage;
}

bool sfu_usage_may_have_readers(const struct sfu_usage *usage)
{
	return !poll_state_synchronize_rcu(usage->rcu_state);
}

size_t sfu_usage_reclaimable_bytes(void)
{
	return READ_ONCE(reclaimable_bytes);
}

void sfu_usage_init(void (*doomed)(void))
{
	unsigned int i;

	for (i = 0; i < SFU_NR_WORTHS; i++)
		INIT_LIST_HEAD(&by_age[i]);
	on_doomed = doomed;
}
