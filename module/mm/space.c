// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/uprobes.h>

#include "compat.h"
#include "mm/space.h"

/* It never resizes, so that an NMI never has to retry a look-up. */
static DEFINE_HASHTABLE(spaces, 14);
static DEFINE_RAW_SPINLOCK(spaces_lock);	/* guards changes to the table */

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

const struct sfu_mapping_list *sfu_space_list(const struct mm_struct *mm)
{
	struct sfu_space *space = find_rcu(mm);

	return space ? sfu_space_peek(space) : NULL;
}

bool sfu_space_is_trampoline(const struct mm_struct *mm, unsigned long address)
{
	struct sfu_space *space = find_rcu(mm);
	unsigned long trampoline = space ? READ_ONCE(space->trampoline) : 0;

	return trampoline && address - trampoline < UPROBE_XOL_SLOT_BYTES;
}

static bool extent_has(const struct sfu_extent *extent, unsigned long address)
{
	/* Pairs with the release in sfu_space_add_jit(). */
	return address < smp_load_acquire(&extent->end) && address >= READ_ONCE(extent->start);
}

bool sfu_space_may_be_jit(const struct mm_struct *mm, unsigned long address, bool may_be_anonymous)
{
	struct sfu_space *space = find_rcu(mm);

	return space && (extent_has(&space->file_jit, address) ||
			 (may_be_anonymous && extent_has(&space->anonymous_jit, address)));
}

struct sfu_space *sfu_space_add(struct sfu_space *space, struct mm_struct *mm)
{
	struct sfu_space *existing;

	space->mm = mm;
	mutex_init(&space->publish_lock);

	raw_spin_lock(&spaces_lock);
	existing = find_rcu(mm);
	if (!existing) {
		mmgrab(mm);
		hash_add_rcu(spaces, &space->node, (unsigned long)mm);
	}
	raw_spin_unlock(&spaces_lock);
	return existing ?: space;
}

struct sfu_space *sfu_space_remove(const struct mm_struct *mm)
{
	struct sfu_space *space;

	raw_spin_lock(&spaces_lock);
	space = find_rcu(mm);
	if (space)
		hash_del_rcu(&space->node);
	raw_spin_unlock(&spaces_lock);
	return space;
}

void sfu_space_remove_all(void (*removed)(struct sfu_space *space))
{
	struct sfu_space *space;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(spaces, bucket, next, space, node) {
		hash_del(&space->node);
		removed(space);
		cond_resched();
	}
}

void sfu_space_release(struct sfu_space *space)
{
	sfu_mappings_put(rcu_dereference_protected(space->list, true));
	mmdrop(space->mm);
}

/* Publishing needs the mmap lock, which a fork holds for writing, so the list stays put. */
bool sfu_space_inherit(struct sfu_space *child, struct sfu_space *parent)
{
	struct sfu_mapping_list *list = rcu_dereference_protected(parent->list, true);

	lockdep_assert_held_write(&parent->mm->mmap_lock);
	if (!list)
		return false;
	WRITE_ONCE(child->trampoline, parent->trampoline);
	child->anonymous_jit = parent->anonymous_jit;
	child->file_jit = parent->file_jit;
	sfu_mappings_get(list);
	rcu_assign_pointer(child->list, list);
	return true;
}

static struct sfu_mapping_list *locked_list(struct sfu_space *space)
{
	lockdep_assert_held(&space->mm->mmap_lock);
	lockdep_assert_held(&space->publish_lock);
	return rcu_dereference_protected(space->list, true);
}

const struct sfu_mapping_list *sfu_space_lock(struct sfu_space *space)
{
	mutex_lock(&space->publish_lock);
	return locked_list(space);
}

void sfu_space_publish(struct sfu_space *space, struct sfu_mapping_list *list)
{
	struct sfu_mapping_list *old = locked_list(space);

	rcu_assign_pointer(space->list, list);
	sfu_mappings_put(old);
}

void sfu_space_unlock(struct sfu_space *space)
{
	mutex_unlock(&space->publish_lock);
}

struct sfu_mapping_list *sfu_space_get_list(struct sfu_space *space)
{
	struct sfu_mapping_list *list;

	mutex_lock(&space->publish_lock);
	list = locked_list(space);
	if (list)
		sfu_mappings_get(list);
	mutex_unlock(&space->publish_lock);
	return list;
}

void sfu_space_set_trampoline(struct sfu_space *space, unsigned long address)
{
	lockdep_assert_held(&space->mm->mmap_lock);
	WRITE_ONCE(space->trampoline, address);
}

void sfu_space_add_jit(struct sfu_space *space, const struct vm_area_struct *vma,
		       unsigned long start, unsigned long end)
{
	struct sfu_extent *extent = vma->vm_file ? &space->file_jit : &space->anonymous_jit;

	lockdep_assert(lockdep_is_held(&space->publish_lock) ||
		       lockdep_is_held_type(&space->mm->mmap_lock, 0));
	if (!extent->end || start < extent->start)
		WRITE_ONCE(extent->start, start);
	/* A sample that sees the first end must also see the first start. */
	smp_store_release(&extent->end, max(extent->end, end));
}
