// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "control/request.h"
#include "files/loader.h"
#include "mm/moved.h"
#include "mm/vmas.h"

#define MAX_CANDIDATES	64	/* each costs a pass over the VMAs */
#define MAX_REPEATS	3	/* of a comparison during which the list changed */
#define MAX_COMPARED	SZ_1G	/* bytes in one update, however often a file is copied */
#define CHUNK_BYTES	((unsigned long)SZ_4K)

/* Anonymous code where a file's code was, or where the program's belongs. */
struct candidate {
	struct sfu_space *space;
	kuid_t uid;
	bool complete;			/* nothing has failed that another attempt might mend */
	struct sfu_origin origin;	/* referenced, if the process still maps the file */
	struct sfu_mapping mapping;
	unsigned long program_start;	/* if set, @mapping has no offset yet */
	u64 list_tag;			/* of the list that it last read or published */
	unsigned long bytes_left;	/* to compare */
	bool can_compare;
	struct sfu_edit edit;
	u8 in_file[CHUNK_BYTES];
};

/* The module holds no open files, but a file's data stays mapped when its text has moved. */
static noinline struct file *find_open_file(struct mm_struct *mm, const struct sfu_file *file)
{
	VMA_ITERATOR(vmas, mm, file ? 0 : READ_ONCE(mm->start_code));
	struct vm_area_struct *vma;

	while ((vma = sfu_vmas_next(&vmas, file ? ULONG_MAX : READ_ONCE(mm->end_data)))) {
		if (sfu_origin_is_file(vma) &&
		    (!file || sfu_identity_is_current(&file->identity, file_inode(vma->vm_file))))
			return get_file(vma->vm_file);
	}
	return NULL;
}

/* Text that moved before insmod is in no list, but the kernel knows where a program's belongs. */
static noinline bool find(struct candidate *candidate, const struct sfu_mapping_list *list,
			  unsigned long start, unsigned long end)
{
	VMA_ITERATOR(vmas, candidate->space->mm, start);
	struct sfu_mapping *mapping = &candidate->mapping;
	struct mm_struct *mm = candidate->space->mm;
	/* exec and prctl() set these without the mmap lock. */
	unsigned long start_code = READ_ONCE(mm->start_code);
	unsigned long end_code = READ_ONCE(mm->end_code);
	const struct sfu_mapping *listed;
	struct vm_area_struct *vma;

	while ((vma = sfu_vmas_next_code(&vmas, end))) {
		if (!sfu_moved_can_be_in(vma))
			continue;
		mapping->start = max(start, vma->vm_start);
		mapping->end = min(end, vma->vm_end);
		listed = list ? sfu_mappings_find(list, mapping->start, mapping->end) : NULL;
		if (listed) {
			mapping->start = max(mapping->start, listed->start);
			mapping->end = min(mapping->end, listed->end);
			mapping->offset = listed->offset + (mapping->start - listed->start);
		} else if (mapping->start >= end_code || mapping->end <= start_code) {
			continue;
		}
		candidate->list_tag = list ? list->tag : 0;
		candidate->program_start = listed ? 0 : start_code;
		candidate->origin.open_file = find_open_file(mm, listed ? listed->file : NULL);
		return true;
	}
	return false;
}

/* Cuts the mapping down to the first of the file's executable segments that it overlaps. */
static bool fit_to_segment(struct candidate *candidate, const struct sframe_code *code)
{
	struct sfu_mapping *mapping = &candidate->mapping;
	const struct sframe_segment *segment;

	for (segment = code->segments; segment < code->segments + code->num_segments; segment++) {
		unsigned long base, start, end;

		if (candidate->program_start)
			base = candidate->program_start + segment->address - code->segments->address;
		else
			base = mapping->start - mapping->offset + segment->offset;
		start = max(mapping->start, base);
		end = min_t(u64, mapping->end, base + segment->size);
		if (start < end) {
			mapping->start = start;
			mapping->end = end;
			mapping->offset = segment->offset + (start - base);
			return true;
		}
	}
	return false;
}

/* Faults nothing in: that would cost the process memory, or wake its userfaultfd. */
static bool memory_equals(struct mm_struct *mm, unsigned long address, const u8 *bytes, size_t size)
{
	bool in_worker = current->flags & PF_KTHREAD;
	bool equal = false;
	struct page *page;

	if (!mmget_not_zero(mm))
		return false;
	if (in_worker)
		kthread_use_mm(mm);
	page = sfu_get_present_page(address & PAGE_MASK);
	if (page) {
		equal = !memcmp(page_address(page) + offset_in_page(address), bytes, size);
		put_page(page);
	}
	if (in_worker)
		kthread_unuse_mm(mm);
	mmput(mm);
	return equal;
}

static bool equals_file(struct candidate *candidate)
{
	const struct sfu_mapping *mapping = &candidate->mapping;
	unsigned long at, size;

	for (at = mapping->start; at < mapping->end; at += size) {
		size = min(mapping->end - at, CHUNK_BYTES - at % CHUNK_BYTES);
		if (size > candidate->bytes_left)
			return false;
		candidate->bytes_left -= size;
		if (fatal_signal_pending(current) ||
		    !sfu_origin_read(&candidate->origin, mapping->offset + (at - mapping->start),
				     candidate->in_file, size)) {
			candidate->complete = false;
			return false;
		}
		if (!memory_equals(candidate->space->mm, at, candidate->in_file, size))
			return false;
		cond_resched();
	}
	return true;
}

static bool publish_locked(struct candidate *candidate, const struct sfu_mapping_list *old)
{
	const struct sfu_mapping *mapping = &candidate->mapping;
	struct mm_struct *mm = candidate->space->mm;
	struct vm_area_struct *vma = vma_lookup(mm, mapping->start);
	struct sfu_edit *edit = &candidate->edit;
	struct sfu_mapping_list *list;

	if (!vma || !sfu_moved_can_be_in(vma) || vma->vm_end < mapping->end)
		return false;
	/* Code that is writable, here or through another mapping, can change unseen. */
	candidate->can_compare = !(vma->vm_flags & (VM_WRITE | VM_MAYSHARE));
	if (!sfu_edit_begin(edit, old, mapping->start, mapping->end, 1, candidate->uid)) {
		candidate->complete = false;
		return false;
	}
	sfu_vmas_sweep(mm, edit);
	if (mapping->file)
		sfu_edit_add(edit, mapping);
	list = sfu_edit_end(edit, &candidate->complete);
	candidate->list_tag = list->tag;
	sfu_space_publish(candidate->space, list);
	return true;
}

/* Lists the mapping as displaced or as the file's. With no file, it takes it off the list. */
static bool publish(struct candidate *candidate, bool displaced)
{
	struct sfu_space *space = candidate->space;
	const struct sfu_mapping_list *old;
	bool published = false;

	if (!sfu_vmas_lock(space->mm, &candidate->complete))
		return false;
	candidate->mapping.displaced = displaced;
	old = sfu_space_lock(space);
	if (displaced || (old && old->tag == candidate->list_tag))
		published = publish_locked(candidate, old);
	sfu_space_unlock(space);
	sfu_vmas_unlock(space->mm);
	return published;
}

/*
 * The mapping is listed as displaced first, since only then does a change to it
 * cause an update. If it differs it stays so: the program may not have copied yet.
 */
static void adopt(struct candidate *candidate)
{
	unsigned int repeats = MAX_REPEATS;

	do {
		if (!publish(candidate, true) || !candidate->can_compare ||
		    !equals_file(candidate) || publish(candidate, false))
			return;
	} while (repeats--);
	candidate->complete = false;
}

/* False if the range cannot be a copy of this file's code. */
static bool examine(struct candidate *candidate, int *missed_requests)
{
	struct sfu_file *file = sfu_load(&candidate->origin, candidate->uid);
	const struct sframe_code *code;
	bool fits;

	if (IS_ERR(file)) {
		candidate->complete &= PTR_ERR(file) == -ENOEXEC;
		return PTR_ERR(file) != -ENOEXEC;
	}
	code = sfu_file_code(file);
	fits = code && fit_to_segment(candidate, code);
	if (fits) {
		candidate->mapping.file = file;
		adopt(candidate);
		sfu_request_offer(file, candidate->origin.open_file, candidate->uid, false,
				  missed_requests);
	}
	sfu_file_put(file);
	return fits;
}

/* Otherwise a JIT that got a closed library's addresses would cause an update at each mprotect. */
static void forget(struct candidate *candidate)
{
	candidate->mapping.file = NULL;
	if (!candidate->program_start)
		publish(candidate, false);
}

/**
 * sfu_moved_restore - list the moved text in a range
 * @space: its process may have exited
 * @start: of the range
 * @end: of the range
 * @uid: who is charged for whatever is new
 * @missed_requests: set if the daemon's queue has no room for one of the files
 *
 * Context: Sleeps for as long as a file system does. Hold no lock.
 * Return: false if a later attempt may do better.
 */
bool sfu_moved_restore(struct sfu_space *space, unsigned long start, unsigned long end, kuid_t uid,
		       int *missed_requests)
{
	struct candidate *candidate = kvmalloc(sizeof(*candidate), GFP_KERNEL | __GFP_NOWARN);
	unsigned int candidates = MAX_CANDIDATES;
	struct sfu_mapping_list *list;
	bool complete, found;

	if (!candidate)
		return false;
	candidate->space = space;
	candidate->uid = uid;
	candidate->complete = true;
	candidate->bytes_left = MAX_COMPARED;
	candidate->origin = (struct sfu_origin){};
	while (start < end && candidates-- && sfu_vmas_lock(space->mm, &candidate->complete)) {
		list = sfu_space_get_list(space);
		found = find(candidate, list, start, end);
		sfu_mappings_put(list);
		sfu_vmas_unlock(space->mm);
		if (!found)
			break;
		if (!candidate->origin.open_file || !examine(candidate, missed_requests))
			forget(candidate);
		sfu_put_open_file(candidate->origin.open_file);
		start = candidate->mapping.end;
	}
	complete = candidate->complete;
	kvfree(candidate);
	return complete;
}
