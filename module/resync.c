// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Brings a range of a space's maps up to date, a batch of mappings at a time:
 * note their files under the mmap lock, load them with no lock held, then take
 * the lock again and publish what is mapped by then.
 */
#include <linux/file.h>
#include <linux/oom.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "loader.h"
#include "request.h"
#include "resync.h"

#define BATCH_SIZE	16
#define REBASE_AT	64	/* entries outside the base */
#define ROOM_FOR_CUT	1	/* a range can cut one old entry in two */

struct item {
	struct sfu_origin origin;
	struct sfu_object *object;	/* what the maps had, until it is loaded */
	bool changed;
};

struct batch {
	struct sfu_space *space;
	struct sfu_change change;
	unsigned long start;
	unsigned long end;
	bool complete;		/* nothing has failed that another attempt might mend */
	unsigned int count;
	struct item items[BATCH_SIZE];
};

/* It fails if the process is gone, or if a fork has not filled it yet or has failed. */
static bool lock_mm(struct batch *batch)
{
	struct mm_struct *mm = batch->space->mm;

	if (!mmget_not_zero(mm))
		return false;
	mmap_read_lock(mm);
	if (mm->map_count && !check_stable_address_space(mm))
		return true;
	mmap_read_unlock(mm);
	mmput(mm);
	batch->complete = false;
	return false;
}

static void unlock_mm(struct mm_struct *mm)
{
	mmap_read_unlock(mm);
	mmput(mm);
}

static struct vm_area_struct *next_code(struct vma_iterator *vmas, unsigned long end,
					struct sfu_origin *origin)
{
	struct vm_area_struct *vma;

	for_each_vma_range(*vmas, vma, end) {
		/* Some kernels end a failed fork's tree with this, and leave it "stable". */
		if (xa_is_zero(vma))
			break;
		if (sfu_origin_of(vma, origin))
			return vma;
	}
	return NULL;
}

static struct sfu_object *get_known(struct sfu_space *space, const struct vm_area_struct *vma)
{
	const struct sfu_map *known = NULL;
	const struct sfu_maps *maps;
	struct sfu_object *object;

	mutex_lock(&space->publish_lock);
	maps = rcu_dereference_protected(space->maps, lockdep_is_held(&space->publish_lock));
	if (maps)
		known = sfu_maps_find(maps, vma->vm_start, vma->vm_end);
	object = known ? known->object : NULL;
	if (object)
		sfu_object_get(object);
	mutex_unlock(&space->publish_lock);
	return object;
}

/* Lowers the batch's end if the range holds more than fits. */
static noinline void collect(struct batch *batch)
{
	VMA_ITERATOR(vmas, batch->space->mm, batch->start);
	struct vm_area_struct *vma;
	struct sfu_origin origin;
	struct item *item;

	while ((vma = next_code(&vmas, batch->end, &origin))) {
		if (batch->count == BATCH_SIZE) {
			batch->end = vma->vm_start;
			break;
		}
		if (origin.file)
			get_file(origin.file);
		item = &batch->items[batch->count++];
		item->origin = origin;
		item->changed = vma->vm_start < batch->change.end &&
				vma->vm_end > batch->change.start;
		item->object = item->changed ? NULL : get_known(batch->space, vma);
	}
}

static bool is_up_to_date(const struct item *item)
{
	const struct sfu_object *object = item->object;

	/* A file that has settled since gets the object that others can share. */
	return object && READ_ONCE(object->loaded) &&
	       (!object->fresh || sfu_origin_is_fresh(&item->origin)) &&
	       sfu_origin_still_is(&item->origin, &object->identity);
}

static void load_item(struct batch *batch, struct item *item, kuid_t uid)
{
	struct sfu_object *object = sfu_load(&item->origin, uid);

	/* After a passing failure, what was known is the best that there is. */
	if (IS_ERR(object) && PTR_ERR(object) != -ENOEXEC) {
		batch->complete = false;
		return;
	}
	if (item->object)
		sfu_object_put(item->object);
	item->object = IS_ERR(object) ? NULL : object;
}

/* Gives up once nobody waits for the result: a process can map very many large files. */
static bool load(struct batch *batch)
{
	struct sfu_space *space = batch->space;
	kuid_t uid = READ_ONCE(space->uid);
	struct item *item;

	for (item = batch->items; item < batch->items + batch->count; item++) {
		if (!atomic_read(&space->mm->mm_users))
			return false;
		if (fatal_signal_pending(current)) {
			batch->complete = false;
			return false;
		}
		if (!is_up_to_date(item))
			load_item(batch, item, uid);
		if (item->object)
			sfu_request_offer(item->object, item->origin.file, uid, item->changed,
					  &space->missed_requests);
	}
	return true;
}

/* A kernel thread's fput() goes to one queue for the whole system, which FUSE could then block. */
static void put_file(struct file *file)
{
	if (current->flags & PF_KTHREAD)
		__fput_sync(file);
	else
		fput(file);
}

static void release(struct batch *batch)
{
	while (batch->count) {
		struct item *item = &batch->items[--batch->count];

		if (item->object)
			sfu_object_put(item->object);
		if (item->origin.file)
			put_file(item->origin.file);
	}
}

static struct sfu_object *object_for(const struct batch *batch, const struct sfu_maps *old,
				     const struct vm_area_struct *vma,
				     const struct sfu_origin *origin)
{
	const struct sfu_map *known;
	unsigned int i;

	for (i = 0; i < batch->count; i++) {
		if (batch->items[i].origin.file == origin->file &&
		    batch->items[i].origin.image == origin->image)
			return batch->items[i].object;
	}
	/* It was mapped meanwhile. Its own update has put it right, or is going to. */
	known = sfu_maps_find(old, vma->vm_start, vma->vm_end);
	return known ? known->object : NULL;
}

/* Other threads can have added to the range, or split it, since the batch was collected. */
static noinline u32 count_mapped(const struct batch *batch)
{
	VMA_ITERATOR(vmas, batch->space->mm, batch->start);
	struct sfu_origin origin;
	u32 count = 0;

	while (next_code(&vmas, batch->end, &origin))
		count++;
	return count;
}

static noinline void append_mapped(struct batch *batch, struct sfu_maps *maps,
				   const struct sfu_maps *old)
{
	VMA_ITERATOR(vmas, batch->space->mm, batch->start);
	struct vm_area_struct *vma;
	struct sfu_origin origin;
	struct sfu_map map;

	while ((vma = next_code(&vmas, batch->end, &origin))) {
		map.start = vma->vm_start;
		map.end = vma->vm_end;
		map.offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		map.object = object_for(batch, old, vma, &origin);
		if (map.object && !sfu_maps_append(maps, &map, batch->start, batch->end))
			batch->complete = false;
	}
}

/*
 * munmap has no hook, so dead entries are swept out each time the base doubles.
 * It walks from the first VMA, and so cannot skip the end of a failed fork's tree.
 */
static noinline void sweep(struct sfu_maps *base, struct mm_struct *mm)
{
	VMA_ITERATOR(vmas, mm, 0);
	struct vm_area_struct *vma;
	struct sfu_origin origin;
	u32 i, kept = 0;

	vma = next_code(&vmas, ULONG_MAX, &origin);
	for (i = 0; i < base->count; i++) {
		const struct sfu_map *map = &base->entries[i];

		while (vma && vma->vm_end <= map->start)
			vma = next_code(&vmas, ULONG_MAX, &origin);
		if (vma && vma->vm_start < map->end)
			base->entries[kept++] = *map;
		else
			sfu_object_put(map->object);
	}
	base->count = kept;
	/* Before it is full, or live entries would be lost for want of room. */
	base->sweep_at = min(2 * kept, SFU_MAX_MAPS - 2 * REBASE_AT);
}

static u32 total_count(const struct sfu_maps *maps)
{
	return maps->count + (maps->base ? maps->base->count : 0);
}

static bool needs_new_base(const struct batch *batch, const struct sfu_maps *old)
{
	return old->count >= REBASE_AT ||
	       (old->base && sfu_maps_search(old->base, batch->start, batch->end));
}

/* All of @old that lies outside the batch. */
static struct sfu_maps *make_base(struct batch *batch, const struct sfu_maps *old, kuid_t uid)
{
	struct sfu_maps *base = sfu_maps_alloc(NULL, total_count(old) + ROOM_FOR_CUT, uid);

	if (!base)
		return NULL;
	batch->complete &= sfu_maps_append_all(base, old, 0, batch->start);
	batch->complete &= sfu_maps_append_all(base, old, batch->end, ULONG_MAX);
	if (old->base)
		base->sweep_at = old->base->sweep_at;
	if (base->count >= base->sweep_at)
		sweep(base, batch->space->mm);
	return base;
}

static struct sfu_maps *make_on_new_base(struct batch *batch, const struct sfu_maps *old,
					 kuid_t uid)
{
	struct sfu_maps *base = make_base(batch, old, uid);
	struct sfu_maps *maps;

	if (!base)
		return NULL;
	maps = sfu_maps_alloc(base, count_mapped(batch), uid);
	if (maps)
		append_mapped(batch, maps, old);
	sfu_maps_put(base);
	return maps;
}

static struct sfu_maps *make_on_same_base(struct batch *batch, const struct sfu_maps *old,
					  kuid_t uid)
{
	u32 capacity = old->count + ROOM_FOR_CUT + count_mapped(batch);
	struct sfu_maps *maps = sfu_maps_alloc(old->base, capacity, uid);

	if (maps) {
		batch->complete &= sfu_maps_append_own(maps, old, 0, batch->start);
		append_mapped(batch, maps, old);
		batch->complete &= sfu_maps_append_own(maps, old, batch->end, ULONG_MAX);
	}
	return maps;
}

static void publish(struct batch *batch)
{
	static const struct sfu_maps no_maps;
	struct sfu_space *space = batch->space;
	kuid_t uid = READ_ONCE(space->uid);
	struct sfu_maps *maps, *old;

	mutex_lock(&space->publish_lock);
	old = rcu_dereference_protected(space->maps, lockdep_is_held(&space->publish_lock));
	if (old && needs_new_base(batch, old))
		maps = make_on_new_base(batch, old, uid);
	else
		maps = make_on_same_base(batch, old ?: &no_maps, uid);
	if (maps) {
		rcu_assign_pointer(space->maps, maps);
		sfu_maps_put(old);
	} else {
		batch->complete = false;
	}
	mutex_unlock(&space->publish_lock);
}

static bool run_batch(struct batch *batch)
{
	struct mm_struct *mm = batch->space->mm;
	bool alive;

	if (!lock_mm(batch))
		return false;
	collect(batch);
	unlock_mm(mm);

	alive = load(batch) && lock_mm(batch);
	if (alive) {
		publish(batch);
		unlock_mm(mm);
	}
	release(batch);
	return alive;
}

/**
 * sfu_resync - bring a process's maps up to date
 * @space: the process, which may have exited
 * @change: what to look at
 *
 * Context: Sleeps for as long as a file system does, with no lock held.
 * Return: false if something is missing that a later attempt may find.
 */
bool sfu_resync(struct sfu_space *space, const struct sfu_change *change)
{
	struct batch *batch = kmalloc(sizeof(*batch), GFP_KERNEL | __GFP_NOWARN);
	unsigned long end = change->everything ? ULONG_MAX : change->end;
	unsigned int batches = SFU_MAX_MAPS / BATCH_SIZE;
	bool complete;

	if (!batch)
		return false;
	batch->space = space;
	batch->change = *change;
	batch->start = change->everything ? 0 : change->start;
	batch->complete = true;
	batch->count = 0;
	for (; batch->start < end && batches--; batch->start = batch->end) {
		batch->end = end;
		if (!run_batch(batch))
			break;
		cond_resched();
	}
	complete = batch->complete;
	kfree(batch);
	return complete;
}
