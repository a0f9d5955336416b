/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Queues for work that can wait for a file system. One that hangs fills only its user's queue. */
#ifndef SFU_WORKERS_H
#define SFU_WORKERS_H

#include <linux/fs.h>
#include <linux/workqueue.h>

int sfu_workers_init(void);
/* Runs what is still queued. */
void sfu_workers_exit(void);

struct workqueue_struct *sfu_workers_for(kuid_t uid);

/* Has a worker drop the reference, since the last one can block. Accepts NULL. */
void sfu_workers_put_file(struct file *open_file);
unsigned int sfu_workers_files_to_put(void);

#endif /* SFU_WORKERS_H */
