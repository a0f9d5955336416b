// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/task_work.h>
#include <linux/workqueue.h>

#include "busy.h"
#include "mm/defer.h"

static void run_item(struct sfu_deferred *item)
{
	unsigned int period = item->period;

	item->run(item);
	sfu_busy_end(period);
}

#ifdef SFU_HAVE_TASK_WORK

static void run_task_work(struct callback_head *head)
{
	run_item(container_of(head, struct sfu_deferred, head));
}

static bool add_item(struct sfu_deferred *item)
{
	init_task_work(&item->head, run_task_work);
	return !task_work_add(current, &item->head, TWA_RESUME);
}

void sfu_defer_init(void)
{
}

void sfu_defer_exit(void)
{
}

#else /* !SFU_HAVE_TASK_WORK */

/*
 * Mainline does not export task_work_add(). But the last fput() of an open file
 * is task work, and calls its release method. Making one can sleep, so a worker
 * keeps some ready. They have no descriptor and no owner module.
 */
#define NUM_SPARES 64

static DEFINE_SPINLOCK(spares_lock);	/* guards the next two */
static struct file *spares[NUM_SPARES];
static unsigned int num_spares;

static int release_spare(struct inode *inode, struct file *file)
{
	if (file->private_data)
		run_item(file->private_data);
	return 0;
}

static const struct file_operations spare_fops = {
	.release = release_spare,
};

/* Nothing else adds, and a work item runs once at a time, so room that it sees stays free. */
static void refill(struct work_struct *work)
{
	while (READ_ONCE(num_spares) < NUM_SPARES) {
		struct file *file = anon_inode_getfile("[sframe]", &spare_fops, NULL, O_RDONLY);

		if (IS_ERR(file))
			return;
		spin_lock(&spares_lock);
		spares[num_spares++] = file;
		spin_unlock(&spares_lock);
	}
}

static DECLARE_WORK(refill_work, refill);

static bool add_item(struct sfu_deferred *item)
{
	struct file *file = NULL;

	spin_lock(&spares_lock);
	if (num_spares)
		file = spares[--num_spares];
	spin_unlock(&spares_lock);

	if (READ_ONCE(num_spares) < NUM_SPARES * 3 / 4)
		queue_work(system_highpri_wq, &refill_work);
	if (!file)
		return false;
	file->private_data = item;
	fput(file);
	return true;
}

void sfu_defer_init(void)
{
	queue_work(system_highpri_wq, &refill_work);
	flush_work(&refill_work);
}

/* fput() would release them after the module is gone. __fput_sync() needs a kernel thread. */
static void close_spares(struct work_struct *work)
{
	while (num_spares)
		__fput_sync(spares[--num_spares]);
}

void sfu_defer_exit(void)
{
	static DECLARE_WORK(close_work, close_spares);

	cancel_work_sync(&refill_work);
	queue_work(system_highpri_wq, &close_work);
	flush_work(&close_work);
}

#endif /* !SFU_HAVE_TASK_WORK */

bool sfu_defer(struct sfu_deferred *item)
{
	item->period = sfu_busy_begin();
	if (add_item(item))
		return true;
	sfu_busy_end(item->period);
	return false;
}
