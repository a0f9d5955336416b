// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Brings a range of a space's mapping list up to date, a batch at a time: note
 * the VMAs under the mmap lock, load their files with no lock held, then take
 * the lock again and publish what is mapped by then.
 */
#include <linux/file.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "control/request.h"
#include "files/loader.h"
#include "mm/moved.h"
#include "mm/resync.h"
#include "mm/vmas.h"

#define BATCH_SIZE	16
/* For a process with few VMAs, as in an exec. Many kernels clear each allocation, at a cost. */
#define SMALL_BATCH_SIZE 4
#define MAX_REPEATS	3	/* of a batch that other updates keep overtaking */

/* One VMA, as it was collected. */
struct item {
	struct sfu_origin origin;
	unsigned long start;
	unsigned long end;
	u64 offset;
	struct sfu_file *file;	/* referenced; what the list had, until it is loaded */
	u32 listed_id;		/* of the file that the list had, or 0 */
	bool changed;
};

struct batch {
	struct sfu_space *space;
	struct sfu_change change;
	const kuid_t *payer;
	kuid_t uid;		/* the payer when it was collected */
	int *missed_requests;
	unsigned long start;
	unsigned long end;
	u64 list_tag;		/* of the list in force when it was collected, or 0 */
	bool overtaken;		/* another update has since published one of its mappings */
	bool complete;		/* nothing has failed that another attempt might mend */
	bool items_are_all;	/* the range has no other code, and no other task can map any */
	bool met_copy;		/* some VMA may hold moved text */
	unsigned int count;
	unsigned int room;
	struct sfu_edit edit;
	struct item items[];
};

static struct sfu_file *listed_file(const struct sfu_mapping_list *list,
				    const struct vm_area_struct *vma)
{
	const struct sfu_mapping *mapping;

	mapping = list ? sfu_mappings_find(list, vma->vm_start, vma->vm_end) : NULL;
	return mapping ? mapping->file : NULL;
}

static u32 id_of(const struct sfu_file *file)
{
	return file ? file->id : 0;
}

static u64 tag_of(const struct sfu_mapping_list *list)
{
	return list ? list->tag : 0;
}

static void note_listed(struct sfu_space *space, struct item *item,
			const struct vm_area_struct *vma)
{
	/* A changed VMA is read anew, and so needs no reference to the old file, and no lock. */
	if (item->changed) {
		rcu_read_lock();
		item->listed_id = id_of(listed_file(sfu_space_peek(space), vma));
		rcu_read_unlock();
		item->file = NULL;
		return;
	}
	item->file = listed_file(sfu_space_lock(space), vma);
	item->listed_id = id_of(item->file);
	if (item->file)
		sfu_file_get(item->file);
	sfu_space_unlock(space);
}

/* Lowers the batch's end if the range holds more than fits. */
static noinline void collect(struct batch *batch)
{
	VMA_ITERATOR(vmas, batch->space->mm, batch->start);
	struct vm_area_struct *vma;
	struct sfu_origin origin;
	struct item *item;

	lockdep_assert_held(&batch->space->mm->mmap_lock);
	rcu_read_lock();
	batch->list_tag = tag_of(sfu_space_peek(batch->space));
	rcu_read_unlock();
	batch->items_are_all = sfu_vmas_are_own(batch->space->mm);

	while ((vma = sfu_vmas_next_code(&vmas, batch->end))) {
		batch->met_copy |= sfu_moved_can_be_in(vma);
		if (!sfu_origin_of(vma, &origin)) {
			batch->items_are_all = false;
			if (sfu_is_uprobe_page(vma))
				sfu_space_set_trampoline(batch->space, vma->vm_start);
			continue;
		}
		if (batch->count == batch->room) {
			batch->end = vma->vm_start;
			break;
		}
		if (origin.open_file)
			get_file(origin.open_file);
		item = &batch->items[batch->count++];
		item->origin = origin;
		item->start = vma->vm_start;
		item->end = vma->vm_end;
		item->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		item->changed = item->start < batch->change.end && item->end > batch->change.start;
		note_listed(batch->space, item, vma);
	}
}

static bool is_up_to_date(const struct item *item)
{
	const struct sfu_file *file = item->file;

	/* A file that was fresh and has settled is loaded again, so that others can share it. */
	return file && sfu_file_is_loaded(file) &&
	       (!file->fresh || sfu_origin_is_fresh(&item->origin)) &&
	       sfu_origin_still_is(&item->origin, &file->identity);
}

static bool load_item(struct batch *batch, struct item *item)
{
	struct sfu_file *file = sfu_load(&item->origin, batch->uid);

	/* After a passing failure, what the list had is the best that there is. */
	if (IS_ERR(file) && PTR_ERR(file) != -ENOEXEC) {
		batch->complete = false;
		return false;
	}
	if (item->file)
		sfu_file_put(item->file);
	item->file = IS_ERR(file) ? NULL : file;
	return true;
}

/* A process can map very many large files, so this gives up once nobody waits for the result. */
static bool load(struct batch *batch)
{
	struct item *item;

	lockdep_assert_not_held(&batch->space->mm->mmap_lock);
	for (item = batch->items; item < batch->items + batch->count; item++) {
		if (!atomic_read(&batch->space->mm->mm_users))
			return false;
		if (fatal_signal_pending(current)) {
			batch->complete = false;
			return false;
		}
		/* What the list had may be another file, whose table must not come from this one. */
		if ((is_up_to_date(item) || load_item(batch, item)) && item->file)
			sfu_request_offer(item->file, item->origin.open_file, batch->uid,
					  item->changed, batch->missed_requests);
	}
	return true;
}

static void release(struct batch *batch)
{
	while (batch->count) {
		struct item *item = &batch->items[--batch->count];

		if (item->file)
			sfu_file_put(item->file);
		sfu_put_open_file(item->origin.open_file);
	}
}

/* One open file can be mapped twice with a write in between, so the address must match too. */
static const struct item *item_for(const struct batch *batch, const struct vm_area_struct *vma,
				   const struct sfu_origin *origin)
{
	const struct item *item;

	for (item = batch->items; item < batch->items + batch->count; item++) {
		if (item->start < vma->vm_end && item->end > vma->vm_start &&
		    item->origin.open_file == origin->open_file &&
		    item->origin.image == origin->image)
			return item;
	}
	return NULL;
}

static struct sfu_file *file_for(struct batch *batch, const struct sfu_mapping_list *old,
				 const struct vm_area_struct *vma, const struct sfu_origin *origin)
{
	const struct item *item = item_for(batch, vma, origin);
	struct sfu_file *listed;

	if (item && tag_of(old) == batch->list_tag)
		return item->file;
	listed = listed_file(old, vma);
	/* With no item it was mapped meanwhile. Its own update has put it right, or is going to. */
	if (!item || listed == item->file)
		return listed;
	if (id_of(listed) == item->listed_id &&
	    (!item->file || sfu_origin_still_is(origin, &item->file->identity)))
		return item->file;
	/*
	 * The file may have been rewritten and mapped here again, and another update
	 * has published since. Either reading can be the older, so look once more.
	 */
	batch->overtaken = true;
	/* What was listed before the batch can be the file of a mapping that is gone. */
	return id_of(listed) == item->listed_id ? NULL : listed;
}

/* What @old has at or above @start in a VMA that may hold moved text, or NULL. */
static const struct sfu_mapping *displaced_by(const struct batch *batch, struct vm_area_struct *vma,
					      const struct sfu_mapping_list *old,
					      unsigned long start)
{
	unsigned long end = min(vma->vm_end, batch->end);

	start = max(start, batch->start);
	if (!old || start >= end || !sfu_moved_can_be_in(vma))
		return NULL;
	return sfu_mappings_find(old, start, end);
}

/* Only the list knows whose code was there, and sfu_moved_restore() needs that. */
static noinline void add_displaced(struct batch *batch, struct vm_area_struct *vma,
				   const struct sfu_mapping_list *old)
{
	struct sfu_mapping part = { .end = vma->vm_start, .displaced = true };
	const struct sfu_mapping *listed;

	while ((listed = displaced_by(batch, vma, old, part.end))) {
		part.start = max(listed->start, part.end);
		part.end = min(listed->end, vma->vm_end);
		part.offset = listed->offset + (part.start - listed->start);
		part.file = listed->file;
		sfu_edit_add(&batch->edit, &part);
	}
}

/* Other threads can have added to the range, or split it, since the batch was collected. */
static noinline u32 count_mapped(const struct batch *batch, const struct sfu_mapping_list *old)
{
	VMA_ITERATOR(vmas, batch->space->mm, batch->start);
	const struct sfu_mapping *listed;
	struct vm_area_struct *vma;
	struct sfu_origin origin;
	unsigned long at;
	u32 count = 0;

	while ((vma = sfu_vmas_next_code(&vmas, batch->end))) {
		count += sfu_origin_of(vma, &origin);
		for (at = vma->vm_start; (listed = displaced_by(batch, vma, old, at)); count++)
			at = listed->end;
	}
	return count;
}

static noinline void add_mapped(struct batch *batch, const struct sfu_mapping_list *old)
{
	VMA_ITERATOR(vmas, batch->space->mm, batch->start);
	struct sfu_mapping mapping = {};
	struct vm_area_struct *vma;
	struct sfu_origin origin;

	while ((vma = sfu_vmas_next_code(&vmas, batch->end))) {
		mapping.start = vma->vm_start;
		mapping.end = vma->vm_end;
		mapping.offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		mapping.file = sfu_origin_of(vma, &origin) ? file_for(batch, old, vma, &origin) : NULL;
		if (mapping.file) {
			sfu_edit_add(&batch->edit, &mapping);
		} else {
			sfu_space_add_jit(batch->space, vma, vma->vm_start, vma->vm_end);
			add_displaced(batch, vma, old);
		}
	}
}

/* An earlier batch has put its own part of the change right. */
static bool hides_change(const struct batch *batch, const struct sfu_mapping_list *old)
{
	unsigned long start = max(batch->change.start, batch->start);
	unsigned long end = min(batch->change.end, batch->end);

	return start < end && sfu_mappings_find(old, start, end);
}

/* As in nearly each exec and dlopen: a second look at the VMAs would find nothing new. */
static bool items_suffice(const struct batch *batch, const struct sfu_mapping_list *old)
{
	const struct item *item;

	for (item = batch->items; item < batch->items + batch->count; item++) {
		if (!item->file)
			return false;
	}
	return batch->items_are_all && tag_of(old) == batch->list_tag;
}

static void add_items(struct batch *batch)
{
	const struct item *item;

	for (item = batch->items; item < batch->items + batch->count; item++) {
		struct sfu_mapping mapping = {
			.start = item->start,
			.end = item->end,
			.offset = item->offset,
			.file = item->file,
		};

		sfu_edit_add(&batch->edit, &mapping);
	}
}

static void publish(struct batch *batch)
{
	const struct sfu_mapping_list *old = sfu_space_lock(batch->space);
	struct sfu_edit *edit = &batch->edit;
	bool is_known = items_suffice(batch, old);
	u32 count = is_known ? batch->count : count_mapped(batch, old);

	if (sfu_edit_begin(edit, old, batch->start, batch->end, count, batch->uid)) {
		if (sfu_edit_is_sweeping(edit))
			sfu_vmas_sweep(batch->space->mm, edit);
		if (is_known)
			add_items(batch);
		else
			add_mapped(batch, old);
		sfu_space_publish(batch->space, sfu_edit_end(edit, &batch->complete));
	} else {
		batch->complete = false;
		/* No list is better than one that has another file where the new code is. */
		if (old && hides_change(batch, old))
			sfu_space_publish(batch->space, NULL);
	}
	sfu_space_unlock(batch->space);
}

static bool try_batch(struct batch *batch)
{
	struct mm_struct *mm = batch->space->mm;
	bool alive;

	if (!sfu_vmas_lock(mm, &batch->complete))
		return false;
	collect(batch);
	/* The process can become another user and map more while earlier batches load. */
	batch->uid = READ_ONCE(*batch->payer);
	sfu_vmas_unlock(mm);

	alive = load(batch) && sfu_vmas_lock(mm, &batch->complete);
	if (alive) {
		publish(batch);
		sfu_vmas_unlock(mm);
	}
	release(batch);
	return alive;
}

static bool run_batch(struct batch *batch)
{
	unsigned int repeats = MAX_REPEATS;

	do {
		batch->overtaken = false;
		if (!try_batch(batch))
			return false;
	} while (batch->overtaken && repeats--);
	batch->complete &= !batch->overtaken;
	return true;
}

/**
 * sfu_resync - bring a space's mapping list up to date
 * @space: its process may have exited
 * @change: what to look at
 * @payer: who is charged for whatever is new
 * @missed_requests: set if the daemon's queue has no room for one of the files
 *
 * Context: Sleeps for as long as a file system does. Hold no lock.
 * Return: how far it got.
 */
enum sfu_resync_result sfu_resync(struct sfu_space *space, const struct sfu_change *change,
				  const kuid_t *payer, int *missed_requests)
{
	bool is_large = READ_ONCE(space->mm->map_count) > 2 * BATCH_SIZE;
	unsigned int room = is_large ? BATCH_SIZE : SMALL_BATCH_SIZE;
	struct batch *batch = kmalloc(struct_size(batch, items, room), GFP_KERNEL | __GFP_NOWARN);
	unsigned long start = change->everything ? 0 : change->start;
	unsigned long end = change->everything ? ULONG_MAX : change->end;
	unsigned int batches = SFU_MAX_MAPPINGS / room;
	enum sfu_resync_result result;

	if (!batch)
		return SFU_RESYNC_STOPPED;
	batch->space = space;
	batch->change = *change;
	batch->payer = payer;
	batch->missed_requests = missed_requests;
	batch->start = start;
	batch->complete = true;
	batch->met_copy = false;
	batch->count = 0;
	batch->room = room;
	for (; batch->start < end && batches--; batch->start = batch->end) {
		batch->end = end;
		if (!run_batch(batch))
			break;
		cond_resched();
	}
	if (unlikely(batch->met_copy))
		batch->complete &= sfu_moved_restore(space, start, end, batch->uid, missed_requests);
	result = batch->start < end ? SFU_RESYNC_STOPPED : SFU_RESYNC_LACKING;
	if (batch->complete)
		result = SFU_RESYNC_COMPLETE;
	kfree(batch);
	return result;
}
