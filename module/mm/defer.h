/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs a function in the current task, before it next returns to user space. */
#ifndef SFU_DEFER_H
#define SFU_DEFER_H

#include <linux/types.h>

struct sfu_deferred {
	struct callback_head head;
	void (*run)(struct sfu_deferred *item);	/* may sleep, and may free the item */
	unsigned int period;			/* see busy.h */
};

void sfu_defer_init(void);
void sfu_defer_exit(void);

/* Does not sleep. */
bool sfu_defer(struct sfu_deferred *item);

#endif /* SFU_DEFER_H */
