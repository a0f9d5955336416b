// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/jiffies.h>
#include <linux/minmax.h>
#include <linux/spinlock.h>
#include <linux/wait.h>

#include "files/turn.h"

#define PATIENCE (5 * HZ)

static DEFINE_SPINLOCK(turn_lock);	/* guards all turns */
static DECLARE_WAIT_QUEUE_HEAD(turn_ended);

/* Otherwise gives the jiffies until the turn is overdue. */
static bool try_to_take(struct sfu_turn *turn, kuid_t uid, long *left)
{
	bool taken;

	spin_lock(&turn_lock);
	*left = turn->deadline - jiffies;
	/* One user must not be able to keep a table from another. */
	taken = !turn->task || (*left <= 0 && !uid_eq(uid, turn->uid));
	if (taken) {
		WRITE_ONCE(turn->task, current);
		turn->uid = uid;
		turn->deadline = jiffies + PATIENCE;
	}
	spin_unlock(&turn_lock);
	return taken;
}

bool sfu_turn_take(struct sfu_turn *turn, kuid_t uid)
{
	unsigned long own_deadline = jiffies + PATIENCE;
	long left;

	while (!try_to_take(turn, uid, &left)) {
		left = min_t(long, left, own_deadline - jiffies);
		if (left <= 0 ||
		    wait_event_killable_timeout(turn_ended, !READ_ONCE(turn->task), left) < 0)
			return false;
	}
	return true;
}

void sfu_turn_end(struct sfu_turn *turn)
{
	spin_lock(&turn_lock);
	if (turn->task == current)
		WRITE_ONCE(turn->task, NULL);
	spin_unlock(&turn_lock);
	wake_up_all(&turn_ended);
}
