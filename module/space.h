/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The module's state for each address space, from its first sight until exit_mmap(). */
#ifndef SFU_SPACE_H
#define SFU_SPACE_H

#include <linux/mm_types.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "maps.h"

struct sfu_update;

struct sfu_space {
	struct hlist_node node;
	struct mm_struct *mm;		/* grabbed, so that the address is not reused */
	struct sfu_maps __rcu *maps;	/* replaced under the mmap lock and publish_lock */
	struct mutex publish_lock;	/* orders writers that share the mmap lock */
	refcount_t refs;
	kuid_t uid;			/* who is charged */

	/* For update.c */
	atomic_t pending;		/* updates that have not finished */
	int stale;			/* a change was missed: read everything next time */
	int missed_requests;		/* the daemon's queue had no room for one of its files */
	spinlock_t open_lock;		/* guards open_update and its range */
	struct sfu_update *open_update;	/* not yet running, so it can still grow */
	struct work_struct work;

	struct rcu_head rcu;
};

/*
 * The caller of these three keeps @mm's mm_users above zero, which keeps the
 * space alive too. None sleeps, unless @gfp allows it.
 */
struct sfu_space *sfu_space_find(const struct mm_struct *mm);
struct sfu_space *sfu_space_create(struct mm_struct *mm, kuid_t uid, work_func_t work, gfp_t gfp);
/* Under rcu_read_lock(), in any context. */
const struct sfu_maps *sfu_space_maps(const struct mm_struct *mm);

void sfu_space_put(struct sfu_space *space);
/* Returns the table's reference, if it had one. */
struct sfu_space *sfu_space_remove(const struct mm_struct *mm);
void sfu_space_exit(void);

#endif /* SFU_SPACE_H */
