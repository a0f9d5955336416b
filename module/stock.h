/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Objects that a worker makes ahead of time, for a hook that may not make them itself. */
#ifndef SFU_STOCK_H
#define SFU_STOCK_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>

#define SFU_STOCK_SIZE 64

struct sfu_stock {
	/* Both run in a kernel thread. */
	void *(*make)(void);		/* NULL if it fails */
	void (*discard)(void *object);

	struct work_struct work;
	raw_spinlock_t lock;		/* guards the rest */
	unsigned int count;
	void *objects[SFU_STOCK_SIZE];
};

void sfu_stock_init(struct sfu_stock *stock);
void sfu_stock_exit(struct sfu_stock *stock);

/* Does not sleep. NULL if none is left. */
void *sfu_stock_take(struct sfu_stock *stock);

#endif /* SFU_STOCK_H */
