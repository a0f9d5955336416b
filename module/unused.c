// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "unused.h"

/* Guards both, and each count of users while it reaches or leaves zero. A hook takes it. */
static DEFINE_SPINLOCK(unused_lock);
static LIST_HEAD(by_age);
static struct rb_root by_owner = RB_ROOT;	/* rb_add() keeps each owner's in order of age */

static struct sfu_object *object_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct sfu_object, by_owner);
}

static int compare_owner(const void *key, const struct rb_node *node)
{
	kuid_t uid = *(const kuid_t *)key, owner = object_of(node)->owner;

	return uid_gt(uid, owner) - uid_lt(uid, owner);
}

static bool has_lower_owner(struct rb_node *node, const struct rb_node *other)
{
	return uid_lt(object_of(node)->owner, object_of(other)->owner);
}

void sfu_object_put(struct sfu_object *object)
{
	if (atomic_add_unless(&object->users, -1, 1))
		return;
	spin_lock(&unused_lock);
	if (atomic_dec_and_test(&object->users)) {
		list_add_tail(&object->by_age, &by_age);
		rb_add(&object->by_owner, &by_owner, has_lower_owner);
	}
	spin_unlock(&unused_lock);
}

static struct sfu_object *take(struct sfu_object *object)
{
	lockdep_assert_held(&unused_lock);
	if (object) {
		list_del(&object->by_age);
		rb_erase(&object->by_owner, &by_owner);
	}
	return object;
}

void sfu_unused_revive(struct sfu_object *object)
{
	if (atomic_inc_not_zero(&object->users))
		return;
	spin_lock(&unused_lock);
	sfu_object_get(take(object));
	spin_unlock(&unused_lock);
}

struct sfu_object *sfu_unused_take_oldest(void)
{
	struct sfu_object *object;

	spin_lock(&unused_lock);
	object = take(list_first_entry_or_null(&by_age, struct sfu_object, by_age));
	spin_unlock(&unused_lock);
	return object;
}

struct sfu_object *sfu_unused_take_oldest_of(kuid_t owner)
{
	struct sfu_object *object;

	spin_lock(&unused_lock);
	object = take(object_of(rb_find_first(&owner, &by_owner, compare_owner)));
	spin_unlock(&unused_lock);
	return object;
}
