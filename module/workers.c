// SPDX-License-Identifier: GPL-2.0-or-later
#include "workers.h"

#define NUM_QUEUES		8
#define WORKERS_PER_QUEUE	64

/* Root has the first. */
static struct workqueue_struct *queues[NUM_QUEUES];

struct workqueue_struct *sfu_workers_for(kuid_t uid)
{
	return queues[__kuid_val(uid) ? 1 + __kuid_val(uid) % (NUM_QUEUES - 1) : 0];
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
