// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/file.h>
#include <linux/hugetlb_inline.h>
#include <linux/mm.h>

#include "compat.h"
#include "files/loader.h"
#include "files/recognise.h"
#include "mm/process.h"
#include "mm/spaces.h"
#include "mm/sync.h"
#include "mm/update.h"
#include "mm/vmas.h"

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
				     u64 changed_id, struct sfu_hold **hold)
{
	struct file *open_file;
	struct sfu_file *file = recognise_if_allowed(mm, address, uid, &open_file);

	if (file == ERR_PTR(-EAGAIN)) {
		sfu_read_first_page(open_file);
		file = recognise_if_allowed(mm, address, uid, &open_file);
	}
	*hold = NULL;
	if (!IS_ERR_OR_NULL(file) && (open_file || file->image)) {
		if (file->id == changed_id)
			sfu_load_forget(file);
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

/* tmpfs has no call for the first write to a page, and other file systems none for the second. */
static bool is_timeless(const struct vm_area_struct *vma)
{
	return !vma->vm_ops || !vma->vm_ops->page_mkwrite ||
	       mapping_writably_mapped(vma->vm_file->f_mapping);
}

/* Gives SFRAME_REGION_* for the first listed @code in @vma from @from on, or -ESTALE. */
static int find_doubt(const struct sfu_mapping_list *list, struct vm_area_struct *vma,
		      unsigned long from, struct sfu_code *code)
{
	const struct sfu_code *listed = NULL, *lower;
	unsigned long end = vma->vm_end;

	while (from < end && (lower = sfu_mappings_find(list, from, end))) {
		listed = lower;
		end = listed->start;
	}
	if (!listed)
		return 0;
	if (!sfu_may_have_file(vma)) {
		*code = (struct sfu_code){ max(from, listed->start), vma->vm_end, listed->bias, listed->file };
		code->end = sfu_mappings_agree_until(list, code);
		return SFRAME_REGION_COPY;
	}
	*code = sfu_sync_code_of(vma, listed->file);
	if (sfu_mappings_agree_until(list, code) != code->end)
		return -ESTALE;
	if (!vma->vm_file)
		return 0;
	if (!sfu_identity_is_current(&code->file->identity, file_inode(vma->vm_file)))
		return -ESTALE;
	/* A fault can add a page at any moment. The next look then finds it. */
	return (data_race(vma->anon_vma) ? SFRAME_REGION_PRIVATE : 0) |
	       (is_timeless(vma) ? SFRAME_REGION_TIMELESS : 0);
}

int sfu_process_next_doubt(struct mm_struct *mm, kuid_t uid, struct sframe_region *region)
{
	struct sfu_space *space = sfu_spaces_find(mm);
	const struct sfu_mapping_list *list;
	unsigned long at = region->start;
	struct vm_area_struct *vma;
	bool is_stale = false;
	struct sfu_code code;
	int flags = 0;

	if (!space)
		return -ENOENT;
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	mutex_lock(&space->write_lock);
	list = sfu_space_own_list(space);
	while (list && flags <= 0 && (vma = sfu_vmas_first_code(mm, at, ULONG_MAX))) {
		flags = find_doubt(list, vma, max(at, vma->vm_start), &code);
		is_stale |= flags < 0;
		at = vma->vm_end;
	}
	if (flags > 0) {
		region->flags = flags;
		region->start = code.start;
		region->end = code.end;
		region->file_id = code.file->id;
		region->offset = (code.start + code.bias) & ~SFU_BIAS_DIFFERS;
		region->digest = READ_ONCE(code.file->digest);
	}
	mutex_unlock(&space->write_lock);
	mmap_read_unlock(mm);
	if (is_stale)
		sfu_update_running(mm, uid);
	return flags > 0 ? 0 : -ENOENT;
}

static bool may_set(struct sfu_space *space, struct sfu_code *code, bool differs)
{
	unsigned long listed_end = sfu_mappings_agree_until(sfu_space_own_list(space), code);
	struct vm_area_struct *vma = vma_lookup(space->mm, code->start);

	/* A function can go on into the next VMA. To take rules away does no harm anywhere. */
	if (differs) {
		code->end = listed_end;
		return code->start < code->end;
	}
	if (!vma || code->start >= code->end || code->end > vma->vm_end)
		return false;
	if (!sfu_may_have_file(vma))
		return !code->file || can_hold_copy(vma);
	return listed_end == code->end && (vma->vm_flags & (VM_EXEC | VM_WRITE)) == VM_EXEC;
}

int sfu_process_set_region(struct mm_struct *mm, struct sfu_code *code, bool differs)
{
	struct sfu_space *space = sfu_spaces_find(mm);
	int result = -ENOENT;
	u64 tag;

	if (!space)
		return -ENOENT;
	if (mmap_read_lock_killable(mm))
		return -EINTR;
	mutex_lock(&space->write_lock);
	tag = space->tag;
	code->bias += differs ? SFU_BIAS_DIFFERS : 0;
	if (may_set(space, code, differs))
		result = sfu_space_set(space, code, GFP_KERNEL) ? space->tag != tag : -ENOMEM;
	mutex_unlock(&space->write_lock);
	mmap_read_unlock(mm);
	return result;
}
