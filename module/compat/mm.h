/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Address spaces and memory. Include it through compat.h. */
#ifndef SFU_COMPAT_MM_H
#define SFU_COMPAT_MM_H

#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/shrinker.h>
#include <linux/slab.h>

/* Before Linux 6.1 the VMAs are a list. Declare an iterator under the mmap lock. */
#ifndef SFU_HAVE_VMA_ITERATOR
struct vma_iterator {
	struct vm_area_struct *next;
};

static inline struct vm_area_struct *sfu_vma_step(struct vma_iterator *vmas, unsigned long end)
{
	struct vm_area_struct *vma = vmas->next;

	if (!vma || vma->vm_start >= end)
		return NULL;
	vmas->next = vma->vm_next;
	return vma;
}

#define VMA_ITERATOR(name, mm, start) struct vma_iterator name = { find_vma(mm, start) }
#define for_each_vma_range(vmas, vma, end) \
	for (vma = sfu_vma_step(&(vmas), end); vma; vma = sfu_vma_step(&(vmas), end))
#endif

#ifndef SFU_HAVE_VMA_LOOKUP
static inline struct vm_area_struct *vma_lookup(struct mm_struct *mm, unsigned long address)
{
	return find_vma_intersection(mm, address, address + 1);
}
#endif

/* array_index_nospec() in older kernels cannot take a constant of this size. */
static inline unsigned long sfu_task_size_max(void)
{
	unsigned long size = TASK_SIZE_MAX;

	OPTIMIZER_HIDE_VAR(size);
	return size;
}

/* Without it, whoever scans may have to close the files of a process that has just exited. */
#ifndef SFU_HAVE_MMPUT_ASYNC
#define mmput_async mmput
#endif

/* Linux 6.1 added it. Most of the allocator's sizes are powers of two. */
#ifndef SFU_HAVE_KMALLOC_SIZE_ROUNDUP
static inline size_t kmalloc_size_roundup(size_t size)
{
	return size > KMALLOC_MAX_SIZE ? size : roundup_pow_of_two(size);
}
#endif

/* Returns the shrinker that is in force, or NULL. Before Linux 6.7 that is @pattern itself. */
static inline struct shrinker *sfu_shrinker_register(struct shrinker *pattern)
{
#ifdef SFU_HAVE_SHRINKER_ALLOC
	struct shrinker *shrinker = shrinker_alloc(0, KBUILD_MODNAME);

	if (shrinker) {
		shrinker->count_objects = pattern->count_objects;
		shrinker->scan_objects = pattern->scan_objects;
		shrinker->seeks = pattern->seeks;
		shrinker_register(shrinker);
	}
	return shrinker;
#elif defined(SFU_HAVE_SHRINKER_NAMES)
	return register_shrinker(pattern, KBUILD_MODNAME) ? NULL : pattern;
#else
	return register_shrinker(pattern) ? NULL : pattern;
#endif
}

#ifndef SFU_HAVE_SHRINKER_ALLOC
#define shrinker_free unregister_shrinker
#endif

#endif /* SFU_COMPAT_MM_H */
