/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the VMAs of a process that may be exiting, or be a fork that failed. */
#ifndef SFU_VMAS_H
#define SFU_VMAS_H

#include <linux/mm.h>

/* Takes the mmap lock for reading. Gives -ESRCH if the process is gone, or -EAGAIN. */
int sfu_vmas_lock(struct mm_struct *mm);
void sfu_vmas_unlock(struct mm_struct *mm);

/* Under the mmap lock. The lowest executable VMA that overlaps [@start, @end), or NULL. */
struct vm_area_struct *sfu_vmas_first_code(struct mm_struct *mm, unsigned long start,
					   unsigned long end);

#endif /* SFU_VMAS_H */
