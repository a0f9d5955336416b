// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/slab.h>

#include "busy.h"
#include "workers.h"

#define NUM_QUEUES		8
#define WORKERS_PER_QUEUE	64

struct put {
	struct work_struct work;
	struct file *open_file;
};

/* Root has the first. */
static struct workqueue_struct *queues[NUM_QUEUES];
static atomic_t files_to_put;

struct workqueue_struct *sfu_workers_for(kuid_t uid)
{
	return queues[__kuid_val(uid) ? 1 + __kuid_val(uid) % (NUM_QUEUES - 1) : 0];
}

static void run_put(struct work_struct *work)
{
	struct put *put = container_of(work, struct put, work);
	unsigned int period = sfu_busy_begin();

	__fput_sync(put->open_file);
	kfree(put);
	atomic_dec_return_release(&files_to_put);
	sfu_busy_end(period);
}

void sfu_workers_put_file(struct file *open_file)
{
	struct put *put;

	if (!open_file)
		return;
	put = kmalloc(sizeof(*put), GFP_KERNEL | __GFP_NOFAIL);
	INIT_WORK(&put->work, run_put);
	put->open_file = open_file;
	atomic_inc(&files_to_put);
	queue_work(sfu_workers_for(open_file->f_cred->uid), &put->work);
}

unsigned int sfu_workers_files_to_put(void)
{
	return atomic_read_acquire(&files_to_put);
}

static void destroy_queues(unsigned int count)
{
	while (count--)
		destroy_workqueue(queues[count]);
}

int sfu_workers_init(void)
{
	unsigned int i;

	for (i = 0; i < NUM_QUEUES; i++) {
		queues[i] = alloc_workqueue("sframe_unwind/%u", WQ_UNBOUND, WORKERS_PER_QUEUE, i);
		if (!queues[i]) {
			destroy_queues(i);
			return -ENOMEM;
		}
	}
	return 0;
}

void sfu_workers_exit(void)
{
	destroy_queues(NUM_QUEUES);
}
