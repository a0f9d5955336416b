// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "shim.h"

long shim_allocations_until_failure = -1;
size_t shim_live_allocations;
struct task_struct shim_task;

static struct rcu_head *callbacks;
static unsigned long grace_periods;

void shim_check(bool holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "the module's check failed: %s\n", what);
		abort();
	}
}

void *shim_alloc(size_t size, bool zeroed)
{
	void *memory = shim_allocations_until_failure-- ? malloc(size) : NULL;

	if (!memory)
		return NULL;
	shim_live_allocations++;
	return memset(memory, zeroed ? 0 : 0xa5, size);
}

void shim_free(void *memory)
{
	shim_live_allocations--;
	free(memory);
}

void mutex_lock(struct mutex *mutex)
{
	shim_check(!mutex->is_held, "a lock is free when it is taken");
	mutex->is_held = true;
}

void mutex_unlock(struct mutex *mutex)
{
	lockdep_assert_held(&mutex->is_held);
	mutex->is_held = false;
}

void call_rcu(struct rcu_head *head, void (*callback)(struct rcu_head *head))
{
	*head = (struct rcu_head){ .next = callbacks, .callback = callback };
	callbacks = head;
}

void shim_free_later(struct rcu_head *head, void *memory)
{
	call_rcu(head, NULL);
	head->memory = memory;
}

unsigned long get_state_synchronize_rcu(void)
{
	return grace_periods;
}

void synchronize_rcu(void)
{
	grace_periods++;
	while (callbacks) {
		struct rcu_head *head = callbacks;

		callbacks = head->next;
		if (head->callback)
			head->callback(head);
		else
			shim_free(head->memory);
	}
}
