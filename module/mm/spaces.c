// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/sched.h>

#include "mm/spaces.h"
#include "wake.h"

#define NUM_LOCKS 256

DEFINE_HASHTABLE(sfu_spaces, SFU_SPACES_BITS);

/* Each guards changes to some buckets, so that forks and exits on different CPUs seldom meet. */
static struct {
	raw_spinlock_t lock;
} ____cacheline_aligned locks[NUM_LOCKS];

static bool any_sampled;

static unsigned int bucket_of(const struct mm_struct *mm)
{
	return hash_ptr(mm, SFU_SPACES_BITS);
}

static raw_spinlock_t *lock_of(const struct mm_struct *mm)
{
	return &locks[bucket_of(mm) % NUM_LOCKS].lock;
}

void sfu_spaces_init(void)
{
	unsigned int i;

	for (i = 0; i < NUM_LOCKS; i++)
		raw_spin_lock_init(&locks[i].lock);
}

struct sfu_space *sfu_spaces_find(const struct mm_struct *mm)
{
	struct sfu_space *space;

	rcu_read_lock();
	space = sfu_spaces_find_rcu(mm);
	rcu_read_unlock();
	return space;
}

struct sfu_space *sfu_spaces_add(struct sfu_space *space)
{
	struct sfu_space *existing;

	raw_spin_lock(lock_of(space->mm));
	existing = sfu_spaces_find(space->mm);
	if (!existing)
		hlist_add_head_rcu(&space->node, &sfu_spaces[bucket_of(space->mm)]);
	raw_spin_unlock(lock_of(space->mm));
	return existing ?: space;
}

struct sfu_space *sfu_spaces_remove(const struct mm_struct *mm)
{
	struct sfu_space *space;

	raw_spin_lock(lock_of(mm));
	space = sfu_spaces_find(mm);
	if (space)
		hash_del_rcu(&space->node);
	raw_spin_unlock(lock_of(mm));
	return space;
}

struct sfu_space *sfu_spaces_remove_next(unsigned int *bucket)
{
	struct sfu_space *space;

	for (; *bucket < HASH_SIZE(sfu_spaces); ++*bucket) {
		hlist_for_each_entry(space, &sfu_spaces[*bucket], node)
			return sfu_spaces_remove(space->mm);
	}
	return NULL;
}

void sfu_spaces_announce_sample(struct sfu_space *space, bool is_exact)
{
	/* Either a search that has begun finds the pid, or this finds the flag that it cleared. */
	smp_store_mb(space->sampled_pid, is_exact ? current->tgid : -current->tgid);
	if (!READ_ONCE(any_sampled)) {
		WRITE_ONCE(any_sampled, true);
		sfu_wake_daemon();
	}
}

bool sfu_spaces_any_sampled(void)
{
	return READ_ONCE(any_sampled);
}

pid_t sfu_spaces_take_sampled(unsigned int *bucket)
{
	struct sfu_space *space;
	pid_t pid = 0;

	if (!*bucket)
		smp_store_mb(any_sampled, false);	/* see sfu_spaces_announce_sample() */
	rcu_read_lock();
	for (; *bucket < HASH_SIZE(sfu_spaces); ++*bucket) {
		hlist_for_each_entry_rcu(space, &sfu_spaces[*bucket], node) {
			if (READ_ONCE(space->sampled_pid))
				pid = xchg(&space->sampled_pid, 0);
			if (pid)
				goto found;
		}
	}
found:
	rcu_read_unlock();
	return pid;
}
