/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lets one task at a time load a file, so that many who map it at once compile it
 * once. It is no lock: the task whose turn it is can be starved or stuck, so
 * the others wait only for a while.
 */
#ifndef SFU_TURN_H
#define SFU_TURN_H

#include <linux/sched.h>
#include <linux/uidgid.h>

/* Starts zeroed. */
struct sfu_turn {
	struct task_struct *task;	/* whose it is, or NULL; compared only */
	kuid_t uid;
	unsigned long deadline;		/* in jiffies */
};

/* Sleeps. False if another task still has the turn. */
bool sfu_turn_take(struct sfu_turn *turn, kuid_t uid);
void sfu_turn_end(struct sfu_turn *turn);

#endif /* SFU_TURN_H */
