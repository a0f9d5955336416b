// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "files/usage.h"

/* Guards both, and each count while it reaches or leaves zero. A hook takes it. */
static DEFINE_SPINLOCK(unused_lock);
static LIST_HEAD(by_age);
static struct rb_root by_owner = RB_ROOT;	/* rb_add() keeps each owner's in order of age */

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

void sfu_usage_put(struct sfu_usage *usage)
{
	if (atomic_add_unless(&usage->refs, -1, 1))
		return;
	spin_lock(&unused_lock);
	if (atomic_dec_and_test(&usage->refs)) {
		list_add_tail(&usage->by_age, &by_age);
		rb_add(&usage->by_owner, &by_owner, has_lower_owner);
	}
	spin_unlock(&unused_lock);
}

static void dequeue(struct sfu_usage *usage)
{
	lockdep_assert_held(&unused_lock);
	list_del(&usage->by_age);
	rb_erase(&usage->by_owner, &by_owner);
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

struct sfu_usage *sfu_usage_take_oldest(const kuid_t *owner)
{
	struct sfu_usage *usage;

	spin_lock(&unused_lock);
	if (owner)
		usage = usage_of(rb_find_first(owner, &by_owner, compare_owner));
	else
		usage = list_first_entry_or_null(&by_age, struct sfu_usage, by_age);
	if (usage)
		dequeue(usage);
	spin_unlock(&unused_lock);
	return usage;
}
