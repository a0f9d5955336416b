// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/irq_work.h>
#include <linux/sched.h>

#include "wake.h"

DECLARE_WAIT_QUEUE_HEAD(sfu_daemon_wait);

static void wake(struct irq_work *work)
{
	wake_up_interruptible(&sfu_daemon_wait);
}

/* A sample or a hook may not take the queue's lock, so an interrupt takes it for them. */
static DEFINE_IRQ_WORK(wake_work, wake);

void sfu_wake_daemon(void)
{
	irq_work_queue(&wake_work);
}

void sfu_wake_exit(void)
{
	irq_work_sync(&wake_work);
}
