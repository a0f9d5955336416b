/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table that finds a space by its mm. */
#ifndef SFU_SPACES_H
#define SFU_SPACES_H

#include <linux/hashtable.h>

#include "mm/space.h"

#define SFU_SPACES_BITS 14

/* Only spaces.c changes it. It never resizes, so that an NMI never has to retry a look-up. */
extern DECLARE_HASHTABLE(sfu_spaces, SFU_SPACES_BITS);

void sfu_spaces_init(void);

/* Enters @space in the table. Returns it, or the one that its mm has already. */
struct sfu_space *sfu_spaces_add(struct sfu_space *space);
/* Returns NULL if @mm has none. */
struct sfu_space *sfu_spaces_remove(const struct mm_struct *mm);
/* For rmmod. Removes a space from *@bucket or a later one, or gives NULL. */
struct sfu_space *sfu_spaces_remove_next(unsigned int *bucket);

/* Under RCU, in any context. */
static __always_inline struct sfu_space *sfu_spaces_find_rcu(const struct mm_struct *mm)
{
	struct sfu_space *space;

	hlist_for_each_entry_rcu(space, &sfu_spaces[hash_ptr(mm, SFU_SPACES_BITS)], node) {
		if (space->mm == mm)
			return space;
	}
	return NULL;
}

/* Only exit_mmap() removes a space, so the result lasts while the caller uses @mm. */
struct sfu_space *sfu_spaces_find(const struct mm_struct *mm);

void sfu_spaces_announce_sample(struct sfu_space *space, bool is_exact);

/* From a sample of the current task, whose process the daemon should look at. */
static __always_inline void sfu_spaces_note_sample(struct sfu_space *space, bool is_exact)
{
	pid_t noted = READ_ONCE(space->sampled_pid);

	if (unlikely(is_exact ? !noted : noted >= 0))
		sfu_spaces_announce_sample(space, is_exact);
}

bool sfu_spaces_any_sampled(void);
/* Gives the @sampled_pid of such a process and forgets it, or gives 0. Start with *@bucket at 0. */
pid_t sfu_spaces_take_sampled(unsigned int *bucket);

#endif /* SFU_SPACES_H */
