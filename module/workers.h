/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Queues for work that can wait for a file system. One that hangs fills only its user's queue. */
#ifndef SFU_WORKERS_H
#define SFU_WORKERS_H

#include <linux/uidgid.h>
#include <linux/workqueue.h>

int sfu_workers_init(void);
/* Runs what is still queued. */
void sfu_workers_exit(void);

struct workqueue_struct *sfu_workers_for(kuid_t uid);

#endif /* SFU_WORKERS_H */
