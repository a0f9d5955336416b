// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A task that maps code reads it itself, on its way back to user space, so the
 * table is there before the code runs. A worker reads for everyone else. Each
 * pending update holds references to its tracker and to the module.
 */
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "compat.h"
#include "control/request.h"
#include "mm/defer.h"
#include "mm/resync.h"
#include "mm/update.h"

#define WAIT_INTERVAL_MS	5
#define NUM_QUEUES		8
#define WORKERS_PER_QUEUE	64

/* A space, from its first sight until exit_mmap(), with the state of its updates. */
struct tracker {
	struct sfu_space space;
	refcount_t refs;		/* the table of spaces has one */
	kuid_t uid;			/* who is charged */
	atomic_t pending;		/* updates that have not finished */
	int stale;			/* a change was missed: read everything next time */
	int missed_requests;		/* the daemon's queue had no room for one of its files */
	spinlock_t open_lock;		/* guards open_update and its range */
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

/* Root has the first. A file system that hangs can fill only the queue of its user. */
static struct workqueue_struct *workers[NUM_QUEUES];
static const struct sfu_change look_at_everything = { .start = ULONG_MAX, .everything = true };
static atomic_t pending_updates;
static atomic64_t lost_updates;
/* A failed insmod frees the module whatever holds it, so no update begins before this is set. */
static bool started __read_mostly;

static struct tracker *tracker_of(struct sfu_space *space)
{
	return space ? container_of(space, struct tracker, space) : NULL;
}

static void put_tracker(struct tracker *tracker)
{
	if (!refcount_dec_and_test(&tracker->refs))
		return;
	sfu_space_release(&tracker->space);
	kfree_rcu(tracker, rcu);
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
	atomic_dec(&pending_updates);
	put_tracker(tracker);
}

static void resync(struct tracker *tracker, struct sfu_change *change)
{
	enum sfu_resync_result result;
	bool had_missed;

	if (xchg(&tracker->stale, false))
		change->everything = true;
	/* Looking at everything offers each file to the daemon again. */
	had_missed = change->everything && xchg(&tracker->missed_requests, false);
	result = sfu_resync(&tracker->space, change, &tracker->uid, &tracker->missed_requests);
	if (result == SFU_RESYNC_COMPLETE)
		return;
	if (had_missed && result == SFU_RESYNC_STOPPED)
		WRITE_ONCE(tracker->missed_requests, true);
	WRITE_ONCE(tracker->stale, true);
	atomic64_inc(&lost_updates);
}

static void end_worker_update(struct tracker *tracker)
{
	end_update(tracker);
	module_put(THIS_MODULE);
}

static void run_in_worker(struct work_struct *work)
{
	struct tracker *tracker = container_of(work, struct tracker, work);
	struct sfu_change change = look_at_everything;

	resync(tracker, &change);
	end_worker_update(tracker);
}

/* The caller has another reference to @tracker, so this drops no last one. */
static void update_in_worker(struct tracker *tracker)
{
	uid_t uid = __kuid_val(READ_ONCE(tracker->uid));

	if (!atomic_read(&tracker->space.mm->mm_users) || !try_module_get(THIS_MODULE))
		return;
	begin_update(tracker);
	if (!queue_work(workers[uid ? 1 + uid % (NUM_QUEUES - 1) : 0], &tracker->work))
		end_worker_update(tracker);
}

static void finish_update(struct update *update, bool in_task)
{
	struct tracker *tracker = update->tracker;

	spin_lock(&tracker->open_lock);
	if (tracker->open_update == update)
		tracker->open_update = NULL;
	spin_unlock(&tracker->open_lock);

	if (in_task)
		resync(tracker, &update->change);
	else
		update_in_worker(tracker);
	end_update(tracker);
	kfree(update);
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

	spin_lock(&tracker->open_lock);
	update = tracker->open_update;
	ours = update && update->task == current;
	if (ours) {
		update->change.start = min(update->change.start, change->start);
		update->change.end = max(update->change.end, change->end);
		update->change.everything |= change->everything;
	}
	spin_unlock(&tracker->open_lock);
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
		update = kmalloc(sizeof(*update), GFP_NOWAIT | __GFP_NOWARN);
	if (!update) {
		update_in_worker(tracker);
		return;
	}
	update->deferred.run = run_in_task;
	update->tracker = tracker;
	update->task = current;
	update->change = *change;

	begin_update(tracker);
	spin_lock(&tracker->open_lock);
	tracker->open_update = update;
	spin_unlock(&tracker->open_lock);
	if (!sfu_defer(&update->deferred))
		finish_update(update, false);
}

static struct tracker *create_tracker(struct mm_struct *mm, kuid_t uid, gfp_t gfp)
{
	struct tracker *tracker = kzalloc(sizeof(*tracker), gfp | __GFP_NOWARN);
	struct sfu_space *space;

	if (!tracker) {
		atomic64_inc(&lost_updates);
		return NULL;
	}
	tracker->uid = uid;
	tracker->stale = true;
	refcount_set(&tracker->refs, 1);
	spin_lock_init(&tracker->open_lock);
	INIT_WORK(&tracker->work, run_in_worker);

	space = sfu_space_add(&tracker->space, mm);
	if (space != &tracker->space)
		kfree(tracker);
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

static bool overlaps_mapping(const struct sfu_space *space, const struct vm_area_struct *vma)
{
	const struct sfu_mapping_list *list;
	bool overlaps;

	rcu_read_lock();
	list = sfu_space_peek(space);
	overlaps = list && sfu_mappings_find(list, vma->vm_start, vma->vm_end);
	rcu_read_unlock();
	return overlaps;
}

void sfu_update_mapped(struct vm_area_struct *vma)
{
	struct sfu_change change = { .start = vma->vm_start, .end = vma->vm_end };
	bool is_jit = vma_is_anonymous(vma) || (vma->vm_file && !sfu_origin_is_file(vma));
	struct sfu_space *space;

	if (!is_jit)
		update_current(vma->vm_mm, &change);
	if (likely(!is_jit && !sfu_is_uprobe_page(vma)))
		return;
	space = sfu_space_find(vma->vm_mm);
	if (!space)
		return;
	if (!is_jit) {
		/* Other threads can return through this page before the update has run. */
		sfu_space_set_trampoline(space, vma->vm_start);
	} else if (overlaps_mapping(space, vma)) {
		update_current(vma->vm_mm, &change);
	} else if (!(vma->vm_flags & VM_GROWSDOWN)) {
		/* A stack can grow under a mere read lock. */
		sfu_space_add_jit(space, vma);
	}
}

void sfu_update_moved(struct vm_area_struct *vma, unsigned long to, unsigned long size)
{
	struct sfu_change change = { .start = to, .end = to + size };

	update_current(vma->vm_mm, &change);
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

	if (!READ_ONCE(started))
		return;
	child = track(child_mm, current_uid(), GFP_NOWAIT);
	if (!child)
		return;
	parent = tracker_of(sfu_space_find(parent_mm));
	if (parent && sfu_space_inherit(&child->space, &parent->space) && !is_behind(parent))
		child->stale = READ_ONCE(parent->stale);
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
		end_worker_update(tracker);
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
	while (atomic_read(&pending_updates) && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current))
		msleep(WAIT_INTERVAL_MS);
}

void sfu_update_start(void)
{
	/* A hook that still saw false holds an mmap lock, which the first scan then waits for. */
	smp_store_mb(started, true);
}

void sfu_update_status(struct sframe_status *status)
{
	status->pending_updates = atomic_read(&pending_updates);
	status->lost_updates = atomic64_read(&lost_updates);
	if (__is_defined(SFU_HAVE_TASK_WORK))
		status->flags |= SFRAME_STATUS_TASK_WORK;
}

static void destroy_queues(unsigned int count)
{
	while (count--)
		destroy_workqueue(workers[count]);
}

int sfu_update_init(void)
{
	unsigned int i;

	for (i = 0; i < NUM_QUEUES; i++) {
		workers[i] = alloc_workqueue("sframe_unwind/%u", WQ_UNBOUND, WORKERS_PER_QUEUE, i);
		if (!workers[i]) {
			destroy_queues(i);
			return -ENOMEM;
		}
	}
	sfu_defer_init();
	return 0;
}

static void put_removed(struct sfu_space *space)
{
	put_tracker(tracker_of(space));
}

void sfu_update_exit(void)
{
	destroy_queues(NUM_QUEUES);
	sfu_defer_exit();
	sfu_space_remove_all(put_removed);
}
