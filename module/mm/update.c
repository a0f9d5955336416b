// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "busy.h"
#include "compat.h"
#include "files/recognise.h"
#include "losses.h"
#include "mm/defer.h"
#include "mm/spaces.h"
#include "mm/sync.h"
#include "mm/update.h"
#include "stock.h"
#include "workers.h"

/* An update that waits for its task to leave the kernel. */
struct update {
	struct sfu_deferred deferred;
	struct sfu_space *space;
	unsigned long start;
	unsigned long end;
	bool has_stood_back;
};

static atomic_t pending_updates;
/* Set while all hooks are in place. Without them a list would miss changes. */
static bool started __read_mostly;

static void *make_block(void)
{
	return kzalloc(max(sizeof(struct sfu_space), sizeof(struct update)), GFP_KERNEL);
}

static void discard_block(void *block)
{
	kfree(block);
}

/* Only under PREEMPT_RT, where a hook cannot always call the allocator. */
static struct sfu_stock blocks = { .make = make_block, .discard = discard_block };

/* Zeroed memory for a space or an update. */
static void *allocate(size_t size, gfp_t gfp)
{
	return sfu_may_lock() ? kzalloc(size, gfp | __GFP_NOWARN) : sfu_stock_take(&blocks);
}

/* The process has exited, so no sample is in its list. A look-up can be passing through the space. */
static void free_space(struct work_struct *work)
{
	struct sfu_space *space = container_of(work, struct sfu_space, work);

	sfu_mappings_put(rcu_dereference_protected(space->list, true));
	mmdrop(space->mm);
	kfree_rcu(space, rcu);
}

static void put_space(struct sfu_space *space)
{
	if (!refcount_dec_and_test(&space->refs))
		return;
	if (sfu_may_lock()) {
		free_space(&space->work);
		return;
	}
	INIT_WORK(&space->work, free_space);
	queue_work(sfu_workers_for(GLOBAL_ROOT_UID), &space->work);
}

static void begin_update(struct sfu_space *space)
{
	refcount_inc(&space->refs);
	atomic_inc(&pending_updates);
}

static void end_update(struct sfu_space *space)
{
	put_space(space);
	/* Whoever sees that nothing is pending must also see what the update has done. */
	atomic_dec_return_release(&pending_updates);
}

static void sync_range(struct sfu_space *space, const struct sfu_sync_range *sync)
{
	if (!READ_ONCE(started) || sfu_sync(space, sync))
		return;
	WRITE_ONCE(space->has_missed_change, true);
	sfu_losses_add();
}

static void run_in_worker(struct work_struct *work)
{
	struct sfu_space *space = container_of(work, struct sfu_space, work);
	struct sfu_sync_range everything = {
		.end = ULONG_MAX,
		.patience = SFU_READ_NOTHING,
		.uid = READ_ONCE(space->uid),
		.keeps_regions = !xchg(&space->has_missed_change, false),
	};
	unsigned int period = sfu_busy_begin();

	sync_range(space, &everything);
	end_update(space);
	sfu_busy_end(period);
}

/* The caller has another reference to @space, so this drops no last one. */
static void update_in_worker(struct sfu_space *space, kuid_t uid)
{
	if (!atomic_read(&space->mm->mm_users))
		return;
	WRITE_ONCE(space->uid, uid);
	begin_update(space);
	if (!queue_work(sfu_workers_for(uid), &space->work))
		end_update(space);
}

static void leave_change_to_worker(struct sfu_space *space)
{
	WRITE_ONCE(space->has_missed_change, true);
	update_in_worker(space, current_uid());
}

/* A profiler that was given this task has events on it. One of the whole machine has none there. */
static bool is_sampled(void)
{
	struct perf_event_context *context;
	struct perf_event *event;
	bool sampled = false;
	unsigned int i;

	rcu_read_lock();
	for (i = 0; i < SFU_NR_PERF_CONTEXTS; i++) {
		context = READ_ONCE(SFU_PERF_CONTEXTS[i]);
		if (!context)
			continue;
		list_for_each_entry_rcu(event, &context->event_list, event_entry)
			sampled |= !!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN);
	}
	rcu_read_unlock();
	return sampled;
}

static void run_in_task(struct sfu_deferred *deferred)
{
	struct update *update = container_of(deferred, struct update, deferred);
	struct sfu_space *space = update->space;
	struct sfu_sync_range sync = {
		.start = update->start,
		.end = update->end,
		.is_new = update->end != ULONG_MAX,
		.patience = is_sampled() ? SFU_READ_ALL : SFU_READ_SMALL,
		.uid = current_uid(),
	};

	/*
	 * The files that execve() has closed are released by older items of this batch, which run
	 * later. Their locks and pipes must not stay open for as long as a profiled task waits.
	 */
	if (sync.patience == SFU_READ_ALL && !update->has_stood_back) {
		update->has_stood_back = true;
		if (sfu_defer(deferred))
			return;
		sync.patience = SFU_READ_SMALL;
	}
	/* A worker reads for a forked child, and for those who outlive a dying task. */
	if (current->mm == space->mm && !fatal_signal_pending(current))
		sync_range(space, &sync);
	else
		leave_change_to_worker(space);
	end_update(space);
	kfree(update);
}

static void update_in_task(struct sfu_space *space, unsigned long start, unsigned long end)
{
	struct update *update = NULL;

	/* Threads of the kernel's own never return to user space. */
	if (!(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)))
		update = allocate(sizeof(*update), GFP_NOWAIT);
	if (update) {
		*update = (struct update){ { .run = run_in_task }, space, start, end };
		begin_update(space);
		if (sfu_defer(&update->deferred))
			return;
		end_update(space);
		kfree_rcu(update, deferred.head);
	}
	leave_change_to_worker(space);
}

/* It takes no reference: the caller uses @mm, so the table of spaces keeps its own. */
static struct sfu_space *create_space(struct mm_struct *mm, gfp_t gfp)
{
	struct sfu_space *space = allocate(sizeof(*space), gfp), *added;

	if (!space) {
		sfu_losses_add();
		return NULL;
	}
	space->mm = mm;
	refcount_set(&space->refs, 1);
	mutex_init(&space->write_lock);
	INIT_WORK(&space->work, run_in_worker);
	sfu_space_retag(space);

	added = sfu_spaces_add(space);
	if (added == space)
		mmgrab(mm);
	else
		kfree_rcu(space, rcu);
	return added;
}

/* The space in which the current task is mapping code, or NULL if that needs nothing more. */
static struct sfu_space *space_to_change(struct mm_struct *mm)
{
	struct sfu_space *space;

	/* Another process can grow this one's stack, but cannot map code into it. */
	if (mm != current->mm || !READ_ONCE(started))
		return NULL;
	space = sfu_spaces_find(mm);
	if (space)
		return space;
	space = create_space(mm, GFP_NOWAIT);
	/* An exec begins with no code. Any other process has some that no hook has reported. */
	if (space && !current->in_execve)
		update_in_task(space, 0, ULONG_MAX);
	return space;
}

/* A JIT changes its code all the time. That concerns the list only where a file's code was. */
static bool is_only_jit(struct sfu_space *space, const struct vm_area_struct *vma,
			unsigned long start, unsigned long end)
{
	const struct sfu_mapping_list *list;
	bool overlaps;

	if (sfu_may_have_file(vma))
		return false;
	rcu_read_lock();
	list = rcu_dereference(space->list);
	overlaps = list && sfu_mappings_find(list, start, end);
	rcu_read_unlock();
	return !overlaps;
}

void sfu_update_mapped(struct vm_area_struct *vma)
{
	struct sfu_space *space = space_to_change(vma->vm_mm);
	/* A stack grows under a mere read lock, which does not make this task a writer. */
	bool is_writer = !(vma->vm_flags & VM_GROWSDOWN);

	if (!space)
		return;
	if (unlikely(sfu_is_uprobe_page(vma)))
		WRITE_ONCE(space->trampoline, vma->vm_start);
	if (is_only_jit(space, vma, vma->vm_start, vma->vm_end)) {
		if (is_writer)
			sfu_space_add_jit(space, vma, vma->vm_start, vma->vm_end);
	} else if (!is_writer || !sfu_may_lock() || !sfu_sync_at_once(space, vma)) {
		update_in_task(space, vma->vm_start, vma->vm_end);
	}
}

/* The hook comes before the move, which can still fail, so nothing is listed at once. */
void sfu_update_moved(struct vm_area_struct *vma, unsigned long to, unsigned long size)
{
	struct sfu_space *space = space_to_change(vma->vm_mm);

	if (!space)
		return;
	if (is_only_jit(space, vma, to, to + size))
		sfu_space_add_jit(space, vma, to, to + size);
	else
		update_in_task(space, to, to + size);
}

void sfu_update_forked(struct mm_struct *parent_mm, struct mm_struct *child_mm)
{
	struct sfu_space *parent, *child;

	if (!READ_ONCE(started))
		return;
	child = create_space(child_mm, GFP_NOWAIT);
	if (!child)
		return;
	parent = sfu_spaces_find(parent_mm);
	if (parent)
		sfu_space_inherit(child, parent);
	/*
	 * What a pending update finds will go into the parent's list alone. The child has
	 * no VMAs yet, so its own update waits until fork returns.
	 */
	if (!parent || refcount_read(&parent->refs) > 1 || !rcu_access_pointer(parent->list))
		update_in_task(child, 0, ULONG_MAX);
}

void sfu_update_exited(struct mm_struct *mm)
{
	struct sfu_space *space = sfu_spaces_remove(mm);

	if (!space)
		return;
	/* Queued work holds its space, so dead ones would pile up behind stuck workers. */
	if (work_pending(&space->work) && cancel_work(&space->work))
		end_update(space);
	put_space(space);
}

void sfu_update_running(struct mm_struct *mm, kuid_t uid)
{
	struct sfu_space *space = sfu_spaces_find(mm) ?: create_space(mm, GFP_KERNEL);

	if (space)
		update_in_worker(space, uid);
}

u64 sfu_update_count_pending(void)
{
	/* An update starts its loads before it ends, so in this order none goes unseen. */
	u64 updates = atomic_read_acquire(&pending_updates);

	return updates + sfu_load_count_jobs();
}

void sfu_update_status(struct sframe_status *status)
{
	status->pending_updates = sfu_update_count_pending();
	status->lost_updates = sfu_losses_count();
	if (SFU_CAN_ADD_TASK_WORK)
		status->flags |= SFRAME_STATUS_TASK_WORK;
}

void sfu_update_start(void)
{
	sfu_defer_init();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		sfu_stock_init(&blocks);
	/* A hook that still saw false holds an mmap lock, which the first scan then waits for. */
	smp_store_mb(started, true);
}

void sfu_update_stop(void)
{
	WRITE_ONCE(started, false);
	while (sfu_update_count_pending())
		msleep(20);
}

void sfu_update_exit(void)
{
	struct sfu_space *space;
	unsigned int bucket = 0;

	sfu_defer_exit();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		sfu_stock_exit(&blocks);
	while ((space = sfu_spaces_remove_next(&bucket))) {
		put_space(space);
		cond_resched();
	}
}
