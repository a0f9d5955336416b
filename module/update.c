// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A task that maps code reads it itself, on its way back to user space, so the
 * table is there before the code runs. A worker reads for everyone else. Each
 * pending update holds references to its space and to the module.
 */
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "defer.h"
#include "resync.h"
#include "update.h"

#define SETTLE_TIMEOUT		(5 * HZ)
#define SETTLE_INTERVAL_MS	5

struct sfu_update {
	struct sfu_deferred deferred;
	struct sfu_space *space;
	struct task_struct *task;	/* compared only */
	unsigned long start;
	unsigned long end;
};

static struct workqueue_struct *workers;
static atomic_t pending_updates;
static atomic64_t lost_updates;
/* Until loading can no longer fail, nothing may outlive it. */
static bool started __read_mostly;

static void begin_update(struct sfu_space *space)
{
	refcount_inc(&space->refs);
	atomic_inc(&space->pending);
	atomic_inc(&pending_updates);
}

static void end_update(struct sfu_space *space)
{
	/* A fork that sees nothing pending must also see the stale flag. */
	atomic_dec_return_release(&space->pending);
	atomic_dec(&pending_updates);
	sfu_space_put(space);
}

static void resync(struct sfu_space *space, unsigned long start, unsigned long end, bool rescan)
{
	if (xchg(&space->stale, false)) {
		start = 0;
		end = ULONG_MAX;
	}
	if (!sfu_resync(space, start, end, rescan)) {
		WRITE_ONCE(space->stale, true);
		atomic64_inc(&lost_updates);
	}
}

static void run_in_worker(struct work_struct *work)
{
	struct sfu_space *space = container_of(work, struct sfu_space, work);

	resync(space, 0, ULONG_MAX, true);
	end_update(space);
	module_put(THIS_MODULE);
}

/* The caller has another reference to @space, so this drops no last one. */
static void update_in_worker(struct sfu_space *space)
{
	if (!try_module_get(THIS_MODULE))
		return;
	begin_update(space);
	if (!queue_work(workers, &space->work)) {
		end_update(space);
		module_put(THIS_MODULE);
	}
}

static void finish_update(struct sfu_update *update, bool in_task)
{
	struct sfu_space *space = update->space;

	spin_lock(&space->open_lock);
	if (space->open_update == update)
		space->open_update = NULL;
	spin_unlock(&space->open_lock);

	if (in_task)
		resync(space, update->start, update->end, false);
	else
		update_in_worker(space);
	end_update(space);
	kfree(update);
}

static void run_in_task(struct sfu_deferred *deferred)
{
	struct sfu_update *update = container_of(deferred, struct sfu_update, deferred);

	/* A dying task cannot read, but others may share its address space. */
	finish_update(update, current->mm == update->space->mm && !fatal_signal_pending(current));
}

/* One exec maps a program, its interpreter and the vDSO. One update serves all three. */
static bool widen_open_update(struct sfu_space *space, unsigned long start, unsigned long end)
{
	struct sfu_update *update;
	bool ours;

	spin_lock(&space->open_lock);
	update = space->open_update;
	ours = update && update->task == current;
	if (ours) {
		update->start = min(update->start, start);
		update->end = max(update->end, end);
	}
	spin_unlock(&space->open_lock);
	return ours;
}

static void update_in_task(struct sfu_space *space, unsigned long start, unsigned long end)
{
	struct sfu_update *update = NULL;

	WRITE_ONCE(space->uid, current_uid());
	if (widen_open_update(space, start, end))
		return;
	/* Threads of the kernel's own never return to user space. */
	if (!(current->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING)))
		update = kmalloc(sizeof(*update), GFP_NOWAIT | __GFP_NOWARN);
	if (!update) {
		update_in_worker(space);
		return;
	}
	update->deferred.run = run_in_task;
	update->space = space;
	update->task = current;
	update->start = start;
	update->end = end;

	begin_update(space);
	spin_lock(&space->open_lock);
	space->open_update = update;
	spin_unlock(&space->open_lock);
	if (!sfu_defer(&update->deferred))
		finish_update(update, false);
}

static struct sfu_space *get_space(struct mm_struct *mm, kuid_t uid, gfp_t gfp)
{
	struct sfu_space *space = sfu_space_find(mm);

	if (!space)
		space = sfu_space_create(mm, uid, run_in_worker, gfp);
	if (!space)
		atomic64_inc(&lost_updates);
	return space;
}

static void update_current(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	struct sfu_space *space;

	/* Another process can grow this one's stack, but cannot map code into it. */
	if (mm != current->mm || !READ_ONCE(started))
		return;
	space = get_space(mm, current_uid(), GFP_NOWAIT);
	if (space)
		update_in_task(space, start, end);
}

static bool overlaps_entry(const struct vm_area_struct *vma)
{
	const struct sfu_maps *maps;
	bool overlaps;

	rcu_read_lock();
	maps = sfu_space_maps(vma->vm_mm);
	overlaps = maps && sfu_maps_find(maps, vma->vm_start, vma->vm_end);
	rcu_read_unlock();
	return overlaps;
}

/* For executable mappings only: any other is reported again if it becomes one. */
void sfu_update_mapped(struct vm_area_struct *vma)
{
	if (!vma_is_anonymous(vma) || overlaps_entry(vma))
		update_current(vma->vm_mm, vma->vm_start, vma->vm_end);
}

/* Where it goes is not known yet. */
void sfu_update_moved(struct vm_area_struct *vma)
{
	update_current(vma->vm_mm, 0, ULONG_MAX);
}

/* Both mmap locks are held for writing, so neither side's maps can change. */
void sfu_update_forked(struct mm_struct *parent_mm, struct mm_struct *child_mm)
{
	struct sfu_space *parent, *child;
	struct sfu_maps *maps = NULL;

	if (!READ_ONCE(started))
		return;
	child = get_space(child_mm, current_uid(), GFP_NOWAIT);
	if (!child)
		return;
	parent = sfu_space_find(parent_mm);
	if (parent)
		maps = rcu_dereference_protected(parent->maps, true);
	if (maps) {
		refcount_inc(&maps->refs);
		rcu_assign_pointer(child->maps, maps);
	}
	if (maps && !atomic_read_acquire(&parent->pending))
		child->stale = READ_ONCE(parent->stale);
	else
		update_in_worker(child);
}

/* The leader stands for its process, unless it has exited. */
static struct task_struct *next_task_to_scan(int *nr)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	rcu_read_lock();
	pid = find_ge_pid(*nr, &init_pid_ns);
	*nr = pid ? pid_nr(pid) + 1 : 0;
	if (pid)
		task = pid_task(pid, PIDTYPE_PID);
	if (task && !thread_group_leader(task) && READ_ONCE(task->group_leader->mm))
		task = NULL;
	if (task)
		get_task_struct(task);
	rcu_read_unlock();
	return task;
}

static void scan(bool only_unknown)
{
	int nr = 1;

	while (nr) {
		struct task_struct *task = next_task_to_scan(&nr);
		struct mm_struct *mm = task ? get_task_mm(task) : NULL;
		struct sfu_space *space = NULL;

		if (mm && !(only_unknown && sfu_space_find(mm)))
			space = get_space(mm, task_uid(task), GFP_KERNEL);
		if (space)
			update_in_worker(space);
		/* The last user of an mm closes its files, which can block. */
		if (mm)
			mmput_async(mm);
		if (task)
			put_task_struct(task);
		cond_resched();
	}
}

void sfu_update_all(void)
{
	scan(false);
}

void sfu_update_settle(void)
{
	unsigned long deadline = jiffies + SETTLE_TIMEOUT;

	while (atomic_read(&pending_updates) && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current))
		msleep(SETTLE_INTERVAL_MS);
}

void sfu_update_start(void)
{
	WRITE_ONCE(started, true);
	/* A hook that still saw false holds an mmap lock, which the scan then waits for. */
	smp_mb();
	scan(false);
	sfu_update_settle();
	/* This finds the child of a fork that was past its hook, but had no pid yet. */
	scan(true);
	sfu_update_settle();
}

void sfu_update_status(struct sframe_status *status)
{
	status->pending_updates = atomic_read(&pending_updates);
	status->lost_updates = atomic64_read(&lost_updates);
	if (__is_defined(SFU_HAVE_TASK_WORK))
		status->flags |= SFRAME_STATUS_TASK_WORK;
}

int sfu_update_init(void)
{
	/* Unbound, so that a worker stuck in one file system holds up no other. */
	workers = alloc_workqueue("sframe_unwind", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (!workers)
		return -ENOMEM;
	sfu_defer_init();
	return 0;
}

void sfu_update_exit(void)
{
	destroy_workqueue(workers);
	sfu_defer_exit();
}
