/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The queue on which the daemon sleeps until the module has something to tell it. */
#ifndef SFU_WAKE_H
#define SFU_WAKE_H

#include <linux/wait.h>

extern struct wait_queue_head sfu_daemon_wait;

/* Any context, including NMI. */
void sfu_wake_daemon(void);
void sfu_wake_exit(void);

#endif /* SFU_WAKE_H */
