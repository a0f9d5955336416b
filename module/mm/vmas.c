// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/oom.h>
#include <linux/sched/mm.h>

#include "mm/vmas.h"

bool sfu_vmas_lock(struct mm_struct *mm, bool *complete)
{
	if (!mmget_not_zero(mm))
		return false;
	mmap_read_lock(mm);
	if (mm->map_count && !check_stable_address_space(mm))
		return true;
	sfu_vmas_unlock(mm);
	*complete = false;
	return false;
}

void sfu_vmas_unlock(struct mm_struct *mm)
{
	mmap_read_unlock(mm);
	mmput(mm);
}

/* vma_find() takes its end differently in different kernels, and the loop's macro does not. */
struct vm_area_struct *sfu_vmas_next(struct vma_iterator *vmas, unsigned long end)
{
	struct vm_area_struct *vma;

	/* Some kernels end a failed fork's tree with a zero entry, and leave it "stable". */
	for_each_vma_range(*vmas, vma, end)
		return xa_is_zero(vma) ? NULL : vma;
	return NULL;
}

struct vm_area_struct *sfu_vmas_next_code(struct vma_iterator *vmas, unsigned long end)
{
	struct vm_area_struct *vma;

	do {
		vma = sfu_vmas_next(vmas, end);
	} while (vma && !(vma->vm_flags & VM_EXEC));
	return vma;
}

/* Past its end mark, a failed fork's tree has the parent's VMAs. A walk from 0 stops at the mark. */
void sfu_vmas_sweep(struct mm_struct *mm, struct sfu_edit *edit)
{
	VMA_ITERATOR(vmas, mm, 0);
	struct vm_area_struct *vma;

	while (sfu_edit_is_sweeping(edit) && (vma = sfu_vmas_next_code(&vmas, ULONG_MAX)))
		sfu_edit_keep(edit, vma->vm_start, vma->vm_end);
}
