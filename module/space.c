// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "space.h"

/* It never resizes, so that an NMI never has to retry a look-up. */
static DEFINE_HASHTABLE(spaces, 14);
static DEFINE_SPINLOCK(spaces_lock);	/* guards changes to the table */

static struct sfu_space *find_rcu(const struct mm_struct *mm)
{
	struct sfu_space *space;

	hash_for_each_possible_rcu(spaces, space, node, (unsigned long)mm,
				   lockdep_is_held(&spaces_lock)) {
		if (space->mm == mm)
			return space;
	}
	return NULL;
}

struct sfu_space *sfu_space_find(const struct mm_struct *mm)
{
	struct sfu_space *space;

	rcu_read_lock();
	space = find_rcu(mm);
	rcu_read_unlock();
	return space;
}

const struct sfu_maps *sfu_space_maps(const struct mm_struct *mm)
{
	struct sfu_space *space = find_rcu(mm);

	return space ? rcu_dereference(space->maps) : NULL;
}

/* Returns the existing space if it lost a race. */
struct sfu_space *sfu_space_create(struct mm_struct *mm, kuid_t uid, work_func_t work, gfp_t gfp)
{
	struct sfu_space *space, *rival;

	space = kzalloc(sizeof(*space), gfp | __GFP_NOWARN);
	if (!space)
		return NULL;
	space->mm = mm;
	space->uid = uid;
	space->stale = true;
	refcount_set(&space->refs, 1);
	mutex_init(&space->publish_lock);
	spin_lock_init(&space->open_lock);
	INIT_WORK(&space->work, work);

	spin_lock(&spaces_lock);
	rival = find_rcu(mm);
	if (!rival) {
		mmgrab(mm);
		hash_add_rcu(spaces, &space->node, (unsigned long)mm);
	}
	spin_unlock(&spaces_lock);
	if (!rival)
		return space;
	kfree(space);
	return rival;
}

void sfu_space_put(struct sfu_space *space)
{
	if (!refcount_dec_and_test(&space->refs))
		return;
	sfu_maps_put(rcu_dereference_protected(space->maps, true));
	mmdrop(space->mm);
	kfree_rcu(space, rcu);
}

struct sfu_space *sfu_space_remove(const struct mm_struct *mm)
{
	struct sfu_space *space;

	spin_lock(&spaces_lock);
	space = find_rcu(mm);
	if (space)
		hash_del_rcu(&space->node);
	spin_unlock(&spaces_lock);
	return space;
}

/* The hooks are gone and no update is pending, so nothing else uses the table. */
void sfu_space_exit(void)
{
	struct sfu_space *space;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(spaces, bucket, next, space, node) {
		hash_del(&space->node);
		sfu_space_put(space);
		cond_resched();
	}
}
