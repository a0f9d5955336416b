// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include "shim.h"

bool shim_out_of_memory;
size_t shim_live_allocations;
int shim_locks_held;

static struct rcu_head *callbacks;

void shim_check(bool holds, const char *what)
{
	if (!holds) {
		fprintf(stderr, "the module's check failed: %s\n", what);
		abort();
	}
}

void *shim_alloc(size_t size, bool zeroed)
{
	void *memory = shim_out_of_memory ? NULL : malloc(size);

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

void spin_lock_bh(bool *lock)
{
	shim_check(!*lock, "a lock is free when it is taken");
	*lock = true;
	shim_locks_held++;
}

void spin_unlock_bh(bool *lock)
{
	lockdep_assert_held(lock);
	*lock = false;
	shim_locks_held--;
}

void call_rcu(struct rcu_head *head, void (*callback)(struct rcu_head *head))
{
	*head = (struct rcu_head){ .next = callbacks, .callback = callback };
	callbacks = head;
}

void rcu_barrier(void)
{
	might_sleep();
	while (callbacks) {
		struct rcu_head *head = callbacks;

		callbacks = head->next;
		head->callback(head);
	}
}

void shim_link(struct hlist_node *head, struct hlist_node *node)
{
	*node = (struct hlist_node){ .next = head->next, .previous = head };
	head->next->previous = node;
	head->next = node;
}

void hash_del(struct hlist_node *node)
{
	node->previous->next = node->next;
	node->next->previous = node->previous;
}
