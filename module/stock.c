// SPDX-License-Identifier: GPL-2.0-or-later
#include "stock.h"

/* Nothing else adds, and a work item runs once at a time, so room that it sees stays free. */
static void refill(struct work_struct *work)
{
	struct sfu_stock *stock = container_of(work, struct sfu_stock, work);
	void *object;

	while (READ_ONCE(stock->count) < SFU_STOCK_SIZE && (object = stock->make())) {
		raw_spin_lock(&stock->lock);
		stock->objects[stock->count] = object;
		WRITE_ONCE(stock->count, stock->count + 1);
		raw_spin_unlock(&stock->lock);
	}
}

static void empty(struct work_struct *work)
{
	struct sfu_stock *stock = container_of(work, struct sfu_stock, work);

	while (stock->count)
		stock->discard(stock->objects[--stock->count]);
}

static void run_and_wait(struct sfu_stock *stock, work_func_t function)
{
	INIT_WORK(&stock->work, function);
	queue_work(system_highpri_wq, &stock->work);
	flush_work(&stock->work);
}

void sfu_stock_init(struct sfu_stock *stock)
{
	raw_spin_lock_init(&stock->lock);
	run_and_wait(stock, refill);
}

void sfu_stock_exit(struct sfu_stock *stock)
{
	cancel_work_sync(&stock->work);
	run_and_wait(stock, empty);
}

void *sfu_stock_take(struct sfu_stock *stock)
{
	void *object = NULL;

	raw_spin_lock(&stock->lock);
	if (stock->count) {
		WRITE_ONCE(stock->count, stock->count - 1);
		object = stock->objects[stock->count];
	}
	raw_spin_unlock(&stock->lock);

	if (READ_ONCE(stock->count) < SFU_STOCK_SIZE * 3 / 4)
		queue_work(system_highpri_wq, &stock->work);
	return object;
}
