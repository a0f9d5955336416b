// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#include "busy.h"

#define PERIOD		(3 * HZ)
#define RECHECK		(HZ / 20)

/*
 * Time is divided into periods, and each piece of work is counted in the one in which
 * it began. If the previous period still has work when the current one ends, that work
 * has taken a whole period or more. So two counts are enough to see that some is stuck.
 */
static atomic_t under_way[2];
static unsigned int current_period;

static void check(struct work_struct *work)
{
	static bool holds_module;
	bool is_stuck = atomic_read(&under_way[!current_period]);

	if (is_stuck && !holds_module)
		holds_module = try_module_get(THIS_MODULE);
	if (!is_stuck) {
		if (holds_module)
			module_put(THIS_MODULE);
		holds_module = false;
		WRITE_ONCE(current_period, !current_period);
	}
	schedule_delayed_work(to_delayed_work(work), is_stuck ? RECHECK : PERIOD);
}

/* Deferrable, so that it wakes no idle machine. */
static DECLARE_DEFERRABLE_WORK(check_work, check);

unsigned int sfu_busy_begin(void)
{
	unsigned int period = READ_ONCE(current_period);

	atomic_inc(&under_way[period]);
	return period;
}

void sfu_busy_end(unsigned int period)
{
	atomic_dec_return_release(&under_way[period]);
}

void sfu_busy_init(void)
{
	schedule_delayed_work(&check_work, PERIOD);
}

void sfu_busy_exit(void)
{
	cancel_delayed_work_sync(&check_work);
	/* Work can start more work, which is counted in the current period. So that is read last. */
	while (atomic_read_acquire(&under_way[!current_period]) ||
	       atomic_read_acquire(&under_way[current_period]))
		msleep(20);
	synchronize_rcu_tasks();
}
