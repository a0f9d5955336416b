/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the module knows of one address space. Threads share it. */
#ifndef SFU_SPACE_H
#define SFU_SPACE_H

#include <linux/mm_types.h>
#include <linux/mutex.h>
#include <linux/uprobes.h>
#include <linux/workqueue.h>

#include "mm/mappings.h"

/* The least range that holds some VMAs, past ones included. It only grows. */
struct sfu_extent {
	unsigned long start;
	unsigned long end;		/* 0: there is none */
};

#define SFU_MAX_RUNTIMES 3

/*
 * update.c makes and frees it. A *writer* may change the list and the extents: it
 * holds the mmap lock for writing, or holds it for reading and has @write_lock.
 */
struct sfu_space {
	struct hlist_node node;
	struct mm_struct *mm;		/* constant; grabbed, so that the address is not reused */
	struct sfu_mapping_list __rcu *list;	/* can be NULL */
	u64 tag;			/* in the keys of its cached rules; see core/cache.h */
	unsigned long trampoline;	/* where return probes return to, or 0 */
	/* Executable VMAs that are not in the list */
	struct sfu_extent anonymous_jit;
	struct sfu_extent file_jit;
	/* Where files with a runtime were last seen, or 0. A reader checks each in the list. */
	unsigned long runtimes[SFU_MAX_RUNTIMES];
	pid_t sampled_pid;		/* set by a sample that the daemon has not heard of; negative if inexact */

	refcount_t refs;		/* the table of spaces has one, and so has each update */
	kuid_t uid;			/* who is charged for the files that a worker finds */
	int has_missed_change;		/* a hook has reported code that only a worker can still list */
	struct mutex write_lock;
	union {
		struct work_struct work;
		struct rcu_head rcu;
	};
};

static inline bool sfu_space_is_trampoline(const struct sfu_space *space, unsigned long address)
{
	unsigned long trampoline = READ_ONCE(space->trampoline);

	return trampoline && address - trampoline < UPROBE_XOL_SLOT_BYTES;
}

void sfu_space_init(void);
/* Makes the space's cached rules unreachable. A writer calls it after it has removed a mapping. */
void sfu_space_retag(struct sfu_space *space);

/* For a fork, whose parent's mmap lock is held for writing. */
void sfu_space_inherit(struct sfu_space *child, struct sfu_space *parent);

/* The rest are for a writer. */

static inline struct sfu_mapping_list *sfu_space_own_list(struct sfu_space *space)
{
	lockdep_assert_held(&space->mm->mmap_lock);
	return rcu_dereference_protected(space->list, true);
}

/*
 * As sfu_mappings_set(). Unless @gfp allows sleeping, it fails with nothing changed
 * if it would have to copy a shared list, or split a mapping.
 */
bool sfu_space_set(struct sfu_space *space, const struct sfu_code *code, gfp_t gfp);

/* For listed code whose file has a runtime. */
void sfu_space_add_runtime(struct sfu_space *space, const struct sfu_code *code);

/* The range is where @vma is, or is moving to. */
void sfu_space_add_jit(struct sfu_space *space, const struct vm_area_struct *vma,
		       unsigned long start, unsigned long end);

#endif /* SFU_SPACE_H */
