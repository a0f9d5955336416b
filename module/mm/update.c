// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A task that maps code reads it itself, on its way back to user space, so the
 * table is there before the code runs. A worker reads for everyone else. Each
 * pending update holds a reference to its tracker.
 */
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "busy.h"
#include "compat.h"
#include "control/request.h"
#include "mm/defer.h"
#include "mm/resync.h"
#include "mm/update.h"
#include "stock.h"
#include "workers.h"

#define WAIT_INTERVAL_MS	5
#define VMAS_PER_SKIP		256

/* A space, from its first sight until exit_mmap(), with the state of its updates. */
struct tracker {
	struct sfu_space space;
	refcount_t refs;		/* the table of spaces has one */
	kuid_t uid;			/* who is charged */
	atomic_t pending;		/* updates that have not finished */
	int stale;			/* a change was missed: read everything soon */
	unsigned int skips;		/* updates to let pass before that; it may be miscounted */
	int missed_requests;		/* the daemon's queue had no room for one of its files */
	raw_spinlock_t open_lock;	/* guards open_update and its range */
	struct update *open_update;	/* not yet running, so it can still grow */
	struct work_struct work;
	struct rcu_head rcu;
};

struct update {
	struct sfu_deferred deferred;
	struct tracker *tracker;
	struct task_struct *task;	/* compared only */
	struct sfu_change change;
};

static const struct sfu_change look_at_everything = { .start = ULONG_MAX, .everything = true };
static atomic_t pending_updates;
static atomic64_t lost_updates;
/* Set while all hooks are in place. Without them a list would miss changes. */
static bool started __read_mostly;

static void *make_block(void)
{
	return kzalloc(max(sizeof(struct tracker), sizeof(struct update)), GFP_KERNEL);
}

static void discard_block(void *block)
{
	kfree(block);
}

/* Only under PREEMPT_RT. */
static struct sfu_stock blocks = { .make = make_block, .discard = discard_block };

/* Zeroed memory for a tracker or an update. */
static void *allocate(size_t size, gfp_t gfp)
{
	return sfu_may_lock() ? kzalloc(size, gfp | __GFP_NOWARN) : sfu_stock_take(&blocks);
}

static struct tracker *tracker_of(struct sfu_space *space)
{
	return space ? container_of(space, struct tracker, space) : NULL;
}

static void free_tracker(struct work_struct *work)
{
	struct tracker *tracker = container_of(work, struct tracker, work);

	sfu_space_release(&tracker->space);
	kfree_rcu(tracker, rcu);
}

static void put_tracker(struct tracker *tracker)
{
	if (!refcount_dec_and_test(&tracker->refs))
		return;
	if (sfu_may_lock()) {
		free_tracker(&tracker->work);
		return;
	}
	INIT_WORK(&tracker->work, free_tracker);
	queue_work(sfu_workers_for(GLOBAL_ROOT_UID), &tracker->work);
}

static void begin_update(struct tracker *tracker)
{
	refcount_inc(&tracker->refs);
	atomic_inc(&tracker->pending);
	atomic_inc(&pending_updates);
}

static void end_update(struct tracker *tracker)
{
	/* A fork that sees nothing pending must also see the stale flag. */
	atomic_dec_return_release(&tracker->pending);
	/* So must a reader of the status see the requests that it made. */
	atomic_dec_return_release(&pending_updates);
	put_tracker(tracker);
}

/* A process that stays at a limit must not pay for all of its VMAs at each mmap. */
static bool take_stale(struct tracker *tracker, const struct sfu_change *change)
{
	unsigned int skips = READ_ONCE(tracker->skips);

	if (!skips || change->everything)
		return xchg(&tracker->stale, false);
	WRITE_ONCE(tracker->skips, skips - 1);
	return false;
}

static void resync(struct tracker *tracker, struct sfu_change *change)
{
	enum sfu_resync_result result;
	bool had_missed;

	if (!READ_ONCE(started))
		return;
	if (take_stale(tracker, change))
		change->everything = true;
	/* Looking at everything offers each file to the daemon again. */
	had_missed = change->everything && xchg(&tracker->missed_requests, false);
	result = sfu_resync(&tracker->space, change, &tracker->uid, &tracker->missed_requests);
	if (result == SFU_RESYNC_COMPLETE)
		return;
	if (had_missed && result == SFU_RESYNC_STOPPED)
		WRITE_ONCE(tracker->missed_requests, true);
	if (change->everything)
		WRITE_ONCE(tracker->skips, READ_ONCE(tracker->space.mm->map_count) / VMAS_PER_SKIP);
	WRITE_ONCE(tracker->stale, true);
	atomic64_inc(&lost_updates);
}

static void run_in_worker(struct work_struct *work)
{
	struct tracker *tracker = container_of(work, struct tracker, work);
	struct sfu_change change = look_at_everything;
	unsigned int period = sfu_busy_begin();

	resync(tracker, &change);
	end_update(tracker);
	sfu_busy_end(period);
}

/* The caller has another reference to @tracker, so this drops no last one. */
static void update_in_worker(struct tracker *tracker)
{
	if (!atomic_read(&tracker->space.mm->mm_users))
		return;
	begin_update(tracker);
	if (!queue_work(sfu_workers_for(READ_ONCE(tracker->uid)), &tracker->work))
		end_update(tracker);
}

static void finish_update(struct update *update, bool in_task)
{
	struct tracker *tracker = update->tracker;

	raw_spin_lock(&tracker->open_lock);
	if (tracker->open_update == update)
		tracker->open_update = NULL;
	raw_spin_unlock(&tracker->open_lock);

	if (in_task)
		resync(tracker, &update->change);
	else
		update_in_worker(tracker);
	end_update(tracker);
	if (sfu_may_lock())
		kfree(update);
	else
		kfree_rcu(update, deferred.head);
}

static void run_in_task(struct sfu_deferred *deferred)
{
	struct update *update = container_of(deferred, struct update, deferred);

	/* A worker reads for a forked child, and for those who outlive a dying task. */
	finish_update(update,
		      current->mm == update->tracker->space.mm && !fatal_signal_pending(current));
}

/* One exec maps a program, its interpreter and the vDSO. One update serves all three. */
static bool widen_open_update(struct tracker *tracker, const struct sfu_change *change)
{
	struct update *update;
	bool ours;

	raw_spin_lock(&tracker->open_lock);
	update = tracker->open_update;
	ours = update && update->task == current;
	if (ours) {
		update->change.start = min(update->change.start, change->start);
		update->change.end = max(update->change.end, change->end);
		update->change.everything |= change->everything;
	}
	raw_spin_unlock(&tracker->open_lock);
	return ours;
}

static void update_in_task(struct tracker *tracker, const struct sfu_change *change)
{
	struct update *update = NULL;

	WRITE_ONCE(tracker->uid, current_uid());
	if (widen_open_update(tracker, change))
		return;
	/* Threads of the kernel's own never return to user space. */
	if (!(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)))
		update = allocate(sizeof(*update), GFP_NOWAIT);
	if (!update) {
		update_in_worker(tracker);
		return;
	}
	update->deferred.run = run_in_task;
	update->tracker = tracker;
	update->task = current;
	update->change = *change;

	begin_update(tracker);
	raw_spin_lock(&tracker->open_lock);
	tracker->open_update = update;
	raw_spin_unlock(&tracker->open_lock);
	if (!sfu_defer(&update->deferred))
		finish_update(update, false);
}

static struct tracker *create_tracker(struct mm_struct *mm, kuid_t uid, gfp_t gfp)
{
	struct tracker *tracker = allocate(sizeof(*tracker), gfp);
	struct sfu_space *space;

	if (!tracker) {
		atomic64_inc(&lost_updates);
		return NULL;
	}
	tracker->uid = uid;
	tracker->stale = true;
	refcount_set(&tracker->refs, 1);
	raw_spin_lock_init(&tracker->open_lock);
	INIT_WORK(&tracker->work, run_in_worker);

	space = sfu_space_add(&tracker->space, mm);
	if (space != &tracker->space)
		kfree_rcu(tracker, rcu);
	return tracker_of(space);
}

/* It takes no reference: the caller uses @mm, so the table of spaces keeps its own. */
static struct tracker *track(struct mm_struct *mm, kuid_t uid, gfp_t gfp)
{
	return tracker_of(sfu_space_find(mm)) ?: create_tracker(mm, uid, gfp);
}

static void update_current(struct mm_struct *mm, const struct sfu_change *change)
{
	struct tracker *tracker;

	/* Another process can grow this one's stack, but cannot map code into it. */
	if (mm != current->mm || !READ_ONCE(started))
		return;
	tracker = track(mm, current_uid(), GFP_NOWAIT);
	if (tracker)
		update_in_task(tracker, change);
}

static bool overlaps_mapping(const struct sfu_space *space, const struct sfu_change *change)
{
	const struct sfu_mapping_list *list;
	bool overlaps;

	rcu_read_lock();
	list = sfu_space_peek(space);
	overlaps = list && sfu_mappings_find(list, change->start, change->end);
	rcu_read_unlock();
	return overlaps;
}

/* A JIT changes its code all the time. That needs an update only where a file's code was. */
static void note_code(struct vm_area_struct *vma, unsigned long start, unsigned long end)
{
	struct sfu_change change = { .start = start, .end = end };
	struct sfu_space *space;

	if (!vma_is_anonymous(vma) && (!vma->vm_file || sfu_origin_is_file(vma))) {
		update_current(vma->vm_mm, &change);
		return;
	}
	space = sfu_space_find(vma->vm_mm);
	if (space && overlaps_mapping(space, &change))
		update_current(vma->vm_mm, &change);
	/* A stack can grow under a mere read lock. */
	else if (space && !(vma->vm_flags & VM_GROWSDOWN))
		sfu_space_add_jit(space, vma, start, end);
}

void sfu_update_mapped(struct vm_area_struct *vma)
{
	struct sfu_space *space;

	note_code(vma, vma->vm_start, vma->vm_end);
	/* Other threads can return through this page before the update has run. */
	space = sfu_is_uprobe_page(vma) ? sfu_space_find(vma->vm_mm) : NULL;
	if (unlikely(space))
		sfu_space_set_trampoline(space, vma->vm_start);
}

void sfu_update_moved(struct vm_area_struct *vma, unsigned long to, unsigned long size)
{
	note_code(vma, to, to + size);
}

/*
 * Whether the parent has work left that it may not live to do. An update clears
 * missed_requests only while it is pending, so that flag is read first.
 */
static bool is_behind(struct tracker *parent)
{
	/* Pairs with the xchg() in resync(). */
	if (smp_load_acquire(&parent->missed_requests) && sfu_request_has_daemon())
		return true;
	return atomic_read_acquire(&parent->pending);
}

/* The child is still empty, so any update for it has to wait until fork returns. */
void sfu_update_forked(struct mm_struct *parent_mm, struct mm_struct *child_mm)
{
	struct tracker *parent, *child;
	bool was_stale;

	if (!READ_ONCE(started))
		return;
	child = track(child_mm, current_uid(), GFP_NOWAIT);
	if (!child)
		return;
	parent = tracker_of(sfu_space_find(parent_mm));
	/* A worker can start meanwhile, and takes the flag only once it counts as pending. */
	was_stale = parent && smp_load_acquire(&parent->stale);
	if (parent && sfu_space_inherit(&child->space, &parent->space) && !is_behind(parent))
		child->stale = was_stale || READ_ONCE(parent->stale);
	else
		update_in_task(child, &look_at_everything);
}

void sfu_update_exited(struct mm_struct *mm)
{
	struct tracker *tracker = tracker_of(sfu_space_remove(mm));

	if (!tracker)
		return;
	/* Queued work holds its tracker, so dead ones would pile up behind stuck workers. */
	if (work_pending(&tracker->work) && cancel_work(&tracker->work))
		end_update(tracker);
	put_tracker(tracker);
}

bool sfu_update_missed_requests(const struct mm_struct *mm)
{
	struct tracker *tracker = tracker_of(sfu_space_find(mm));

	return tracker && READ_ONCE(tracker->missed_requests);
}

void sfu_update_running(struct mm_struct *mm, kuid_t uid)
{
	struct tracker *tracker = track(mm, uid, GFP_KERNEL);

	if (tracker)
		update_in_worker(tracker);
}

void sfu_update_wait(unsigned long deadline)
{
	while (atomic_read_acquire(&pending_updates) && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current))
		msleep(WAIT_INTERVAL_MS);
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
}

void sfu_update_status(struct sframe_status *status)
{
	status->pending_updates = atomic_read_acquire(&pending_updates);
	status->lost_updates = atomic64_read(&lost_updates);
	if (SFU_CAN_ADD_TASK_WORK)
		status->flags |= SFRAME_STATUS_TASK_WORK;
}

static void put_removed(struct sfu_space *space)
{
	put_tracker(tracker_of(space));
}

void sfu_update_exit(void)
{
	sfu_defer_exit();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		sfu_stock_exit(&blocks);
	sfu_space_remove_all(put_removed);
}
