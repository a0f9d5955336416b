// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/oom.h>
#include <linux/sched/mm.h>

#include "compat.h"
#include "mm/vmas.h"

int sfu_vmas_lock(struct mm_struct *mm)
{
	if (!mmget_not_zero(mm))
		return -ESRCH;
	mmap_read_lock(mm);
	/* A fork may not have filled it yet, or may have failed to. */
	if (mm->map_count && !check_stable_address_space(mm))
		return 0;
	sfu_vmas_unlock(mm);
	return -EAGAIN;
}

void sfu_vmas_unlock(struct mm_struct *mm)
{
	mmap_read_unlock(mm);
	mmput(mm);
}

struct vm_area_struct *sfu_vmas_first_code(struct mm_struct *mm, unsigned long start,
					   unsigned long end)
{
	VMA_ITERATOR(vmas, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmas, vma, end) {
		/*
		 * Some kernels end a failed fork's tree with a zero entry, and still call it
		 * stable. The parent's VMAs lie beyond that. Only a worker can meet such a tree,
		 * and it goes through all from address 0, so it stops here before it sees them.
		 */
		if (xa_is_zero(vma))
			break;
		if (vma->vm_flags & VM_EXEC)
			return vma;
	}
	return NULL;
}
