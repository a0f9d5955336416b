// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "compat.h"
#include "losses.h"
#include "mm/scan.h"
#include "mm/spaces.h"
#include "mm/update.h"

#define SCAN_TIMEOUT		(5 * HZ)
#define WAIT_INTERVAL_MS	5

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
	if (task && !thread_group_leader(task) && READ_ONCE(READ_ONCE(task->group_leader)->mm))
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

		if (mm && !(only_unknown && sfu_spaces_find(mm)))
			sfu_update_running(mm, task_uid(task));
		/* The last user of an mm closes its files, which can block. */
		if (mm)
			mmput_async(mm);
		if (task)
			put_task_struct(task);
		cond_resched();
	}
}

void sfu_scan(void)
{
	sfu_losses_acknowledge();
	scan(false);
}

static void wait_for_updates(unsigned long deadline)
{
	while (sfu_update_count_pending() && time_before(jiffies, deadline) &&
	       !fatal_signal_pending(current))
		msleep(WAIT_INTERVAL_MS);
}

void sfu_scan_at_insmod(void)
{
	unsigned long deadline = jiffies + SCAN_TIMEOUT;

	scan(false);
	wait_for_updates(deadline);
	/* A fork that was past its hook, with no pid for the child yet, escaped that scan. */
	scan(true);
	wait_for_updates(deadline);
}
