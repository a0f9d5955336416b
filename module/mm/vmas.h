/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the VMAs of a process that may be exiting, or be a fork that failed. */
#ifndef SFU_VMAS_H
#define SFU_VMAS_H

#include <linux/mm.h>

#include "compat.h"
#include "mm/mappings.h"

/* False if the process is gone. Or if a fork has not filled it: that also clears @complete. */
bool sfu_vmas_lock(struct mm_struct *mm, bool *complete);
void sfu_vmas_unlock(struct mm_struct *mm);

/* The rest need that lock. These give the next VMA that starts below @end, or NULL. */
struct vm_area_struct *sfu_vmas_next(struct vma_iterator *vmas, unsigned long end);
struct vm_area_struct *sfu_vmas_next_code(struct vma_iterator *vmas, unsigned long end);

/* Tells @edit where there still is code, if it asks. */
void sfu_vmas_sweep(struct mm_struct *mm, struct sfu_edit *edit);

/* Whether only the current task can map code, from now on. */
static inline bool sfu_vmas_are_own(const struct mm_struct *mm)
{
	/* The lock holds one reference, and the task the other. Only it could make a thread. */
	return mm == current->mm && atomic_read(&mm->mm_users) == 2;
}

#endif /* SFU_VMAS_H */
