/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a sample needs to know of each address space, and the table that finds it by its mm. */
#ifndef SFU_SPACE_H
#define SFU_SPACE_H

#include <linux/mm_types.h>
#include <linux/mutex.h>

#include "mm/mappings.h"

/* The least range that holds some VMAs, past ones included. It only grows. */
struct sfu_extent {
	unsigned long start;
	unsigned long end;		/* 0: there is none */
};

/* Its creator embeds it, and frees it by RCU. Only space.c writes to it. */
struct sfu_space {
	struct hlist_node node;
	struct mm_struct *mm;		/* constant; grabbed, so that the address is not reused */
	struct sfu_mapping_list __rcu *list;	/* replaced under the mmap lock and publish_lock */
	struct mutex publish_lock;	/* orders writers that share the mmap lock */
	unsigned long trampoline;	/* where return probes return to, or 0 */
	/* Executable VMAs that are not in the list. They change under the same locks as it. */
	struct sfu_extent anonymous_jit;
	struct sfu_extent file_jit;
};

/* Enters a zeroed @space in the table. Returns it, or the one that @mm has already. */
struct sfu_space *sfu_space_add(struct sfu_space *space, struct mm_struct *mm);
/* Returns NULL if @mm has none. */
struct sfu_space *sfu_space_remove(const struct mm_struct *mm);
/* Once nothing else uses the table. */
void sfu_space_remove_all(void (*removed)(struct sfu_space *space));
/* Drops what a removed space holds. Does not sleep. */
void sfu_space_release(struct sfu_space *space);

/* Only exit_mmap() removes a space, so the result lasts while the caller uses @mm. */
struct sfu_space *sfu_space_find(const struct mm_struct *mm);

/* Under RCU, in any context. They give NULL or false if @mm has no space. */
const struct sfu_mapping_list *sfu_space_list(const struct mm_struct *mm);
bool sfu_space_is_trampoline(const struct mm_struct *mm, unsigned long address);
bool sfu_space_may_be_jit(const struct mm_struct *mm, unsigned long address, bool may_be_anonymous);

/* For a fork. False if @parent has no list to share. */
bool sfu_space_inherit(struct sfu_space *child, struct sfu_space *parent);

/* The rest need the mmap lock. The list, which can be NULL, stays in force until the unlock. */
const struct sfu_mapping_list *sfu_space_lock(struct sfu_space *space);
/* Takes over the reference to @list, which can be NULL. */
void sfu_space_publish(struct sfu_space *space, struct sfu_mapping_list *list);
void sfu_space_unlock(struct sfu_space *space);
/* A reference to the list in force, or NULL. */
struct sfu_mapping_list *sfu_space_get_list(struct sfu_space *space);

void sfu_space_set_trampoline(struct sfu_space *space, unsigned long address);
/*
 * The range is where @vma is, or is moving to. Call it between sfu_space_lock() and
 * the unlock, or with the mmap lock held for writing.
 */
void sfu_space_add_jit(struct sfu_space *space, const struct vm_area_struct *vma,
		       unsigned long start, unsigned long end);

/* Under RCU. */
static inline const struct sfu_mapping_list *sfu_space_peek(const struct sfu_space *space)
{
	return rcu_dereference_check(space->list, rcu_read_lock_sched_held());
}

#endif /* SFU_SPACE_H */
