// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/file.h>
#include <linux/hugetlb_inline.h>
#include <linux/mm.h>

#include "compat.h"
#include "files/loader.h"
#include "files/recognise.h"
#include "mm/process.h"
#include "mm/spaces.h"

static bool can_hold_copy(struct vm_area_struct *vma)
{
	/* Code that is writable, here or through another mapping, can change unseen. */
	return (vma->vm_flags & (VM_EXEC | VM_WRITE | VM_MAYSHARE)) == VM_EXEC &&
	       (vma_is_anonymous(vma) || is_vm_hugetlb_page(vma));
}

static struct sfu_file *listed_copy(struct mm_struct *mm, unsigned long address)
{
	struct sfu_space *space = sfu_spaces_find(mm);
	const struct sfu_code *code = NULL;
	struct sfu_file *file;

	if (!space)
		return NULL;
	mutex_lock(&space->write_lock);
	if (sfu_space_own_list(space))
		code = sfu_mappings_at(sfu_space_own_list(space), address);
	file = code ? sfu_file_get(code->file) : NULL;
	mutex_unlock(&space->write_lock);
	return file;
}

/* As sfu_recognise(). It also gives a reference to the VMA's open file, if that has one. */
static struct sfu_file *recognise_at(struct mm_struct *mm, unsigned long address, kuid_t uid,
				     struct file **open_file)
{
	struct sfu_file *file = NULL;
	struct vm_area_struct *vma;

	*open_file = NULL;
	if (mmap_read_lock_killable(mm))
		return ERR_PTR(-EINTR);
	vma = vma_lookup(mm, address);
	if (vma && can_hold_copy(vma)) {
		file = listed_copy(mm, address);
	} else if (vma) {
		file = sfu_recognise(vma, NULL, uid);
		if (file && vma->vm_file)
			*open_file = get_file(vma->vm_file);
	}
	mmap_read_unlock(mm);
	return file;
}

/* The process chooses the file, and the caller would have to wait for its server. */
static struct sfu_file *recognise_if_allowed(struct mm_struct *mm, unsigned long address,
					     kuid_t uid, struct file **open_file)
{
	struct sfu_file *file = recognise_at(mm, address, uid, open_file);

	if (!*open_file || sfu_read_is_allowed(*open_file))
		return file;
	fput(*open_file);
	*open_file = NULL;
	if (!IS_ERR(file))
		sfu_file_put(file);
	return NULL;
}

struct sfu_file *sfu_process_file_at(struct mm_struct *mm, unsigned long address, kuid_t uid,
				     struct sfu_hold **hold)
{
	struct file *open_file;
	struct sfu_file *file = recognise_if_allowed(mm, address, uid, &open_file);

	if (file == ERR_PTR(-EAGAIN)) {
		sfu_read_first_page(open_file);
		file = recognise_if_allowed(mm, address, uid, &open_file);
	}
	*hold = NULL;
	if (!IS_ERR_OR_NULL(file) && (open_file || file->image)) {
		if (open_file)
			*hold = sfu_hold_create(file_inode(open_file), uid);
		if ((open_file && !*hold) || !sfu_load(file, open_file, uid, SFU_READ_ALL)) {
			sfu_file_put(file);
			sfu_hold_put(*hold);
			file = ERR_PTR(-ENOMEM);
		}
	}
	if (open_file)
		fput(open_file);
	return file ?: ERR_PTR(-ENOENT);
}

int sfu_process_set_copy(struct mm_struct *mm, const struct sfu_code *code)
{
	struct sfu_space *space = sfu_spaces_find(mm);
	struct vm_area_struct *vma;
	int err = -ENOENT;

	if (!space)
		return -ESRCH;
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	vma = vma_lookup(mm, code->start);
	if (vma && can_hold_copy(vma) && code->start < code->end && code->end <= vma->vm_end) {
		mutex_lock(&space->write_lock);
		err = sfu_space_set(space, code, GFP_KERNEL) ? 0 : -ENOMEM;
		mutex_unlock(&space->write_lock);
	}
	mmap_read_unlock(mm);
	return err;
}
