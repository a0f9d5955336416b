// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Mainline does not export task_work_add(). But the last fput() of an open file
 * is task work, and calls its release method. Making one can sleep, so a worker
 * keeps some ready. They have no descriptor and no owner module.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>

#include "busy.h"
#include "compat.h"
#include "mm/defer.h"
#include "stock.h"

static void run_item(struct sfu_deferred *item)
{
	unsigned int period = item->period;

	item->run(item);
	sfu_busy_end(period);
}

static void run_task_work(struct callback_head *head)
{
	run_item(container_of(head, struct sfu_deferred, head));
}

static int release_spare(struct inode *inode, struct file *file)
{
	if (file->private_data)
		run_item(file->private_data);
	return 0;
}

static void *make_spare(void)
{
	static const struct file_operations fops = { .release = release_spare };
	struct file *file = anon_inode_getfile("[sframe]", &fops, NULL, O_RDONLY);

	return IS_ERR(file) ? NULL : file;
}

/* fput() would release it after the module is gone. */
static void discard_spare(void *file)
{
	__fput_sync(file);
}

static struct sfu_stock spares = { .make = make_spare, .discard = discard_spare };

static bool add_item(struct sfu_deferred *item)
{
	struct file *file;

	if (SFU_CAN_ADD_TASK_WORK) {
		init_task_work(&item->head, run_task_work);
		return sfu_add_task_work(&item->head);
	}
	/* A kprobe's trap counts as an interrupt, in which fput() leaves the release to a worker. */
	file = in_interrupt() ? NULL : sfu_stock_take(&spares);
	if (!file)
		return false;
	file->private_data = item;
	fput(file);
	return true;
}

bool sfu_defer(struct sfu_deferred *item)
{
	item->period = sfu_busy_begin();
	if (add_item(item))
		return true;
	sfu_busy_end(item->period);
	return false;
}

void sfu_defer_init(void)
{
	if (!SFU_CAN_ADD_TASK_WORK)
		sfu_stock_init(&spares);
}

void sfu_defer_exit(void)
{
	if (!SFU_CAN_ADD_TASK_WORK)
		sfu_stock_exit(&spares);
}
