/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Servers copy their text onto anonymous memory at the same address, to get huge
 * pages. Such a copy keeps its file's table, once it is seen to equal the file.
 */
#ifndef SFU_MOVED_H
#define SFU_MOVED_H

#include <linux/hugetlb_inline.h>
#include <linux/mm.h>

#include "mm/space.h"

static inline bool sfu_moved_can_be_in(struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_EXEC) && (vma_is_anonymous(vma) || is_vm_hugetlb_page(vma));
}

bool sfu_moved_restore(struct sfu_space *space, unsigned long start, unsigned long end, kuid_t uid,
		       int *missed_requests);

#endif /* SFU_MOVED_H */
