// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/overflow.h>
#include <linux/printk.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "compat.h"
#include "files/alloc.h"
#include "files/budget.h"

/* A stack trace is not worth waking the OOM killer. */
#define BLOCK_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct block {
	struct rcu_head rcu;
	size_t bytes;
	kuid_t uid;
	u64 data[];
};

static size_t (*evict_one)(kuid_t uid, enum sfu_shortage shortage);

static bool is_limit(enum sframe_error error)
{
	return error == SFRAME_ERR_USER_LIMIT || error == SFRAME_ERR_TOTAL_LIMIT;
}

enum sframe_error sfu_alloc_charge(kuid_t uid, size_t bytes)
{
	enum sframe_error error;

	might_sleep();
	error = sfu_budget_charge(uid, bytes);
	if (!is_limit(error))
		return error;
	if (sfu_budget_much_is_dead(uid, error == SFRAME_ERR_USER_LIMIT))
		rcu_barrier();
	error = sfu_budget_charge(uid, bytes);
	/* Nothing is evicted for what would still not fit. */
	while (is_limit(error) &&
	       (sfu_budget_could_hold(uid, bytes) || sfu_budget_is_overdrawn(uid)) &&
	       evict_one(uid, error == SFRAME_ERR_USER_LIMIT ? SFU_USER_SHORT : SFU_TOTAL_SHORT))
		error = sfu_budget_charge(uid, bytes);

	if (is_limit(error)) {
		sfu_budget_count_refusal();
		pr_notice_ratelimited("a memory limit was reached; see sframectl status\n");
	}
	return error;
}

size_t sfu_alloc_reclaim(size_t bytes)
{
	size_t freed = 0, one;

	while (freed < bytes && (one = evict_one(GLOBAL_ROOT_UID, SFU_SYSTEM_SHORT)))
		freed += one;
	return freed;
}

size_t sfu_bytes_to_charge(size_t size)
{
	return kmalloc_size_roundup(size_add(sizeof(struct block), size));
}

void *sfu_alloc(kuid_t uid, size_t size, enum sframe_error *error)
{
	size_t wanted = size_add(sizeof(struct block), size);
	size_t bytes = sfu_bytes_to_charge(size);
	enum sframe_error denied = sfu_alloc_charge(uid, bytes);
	struct block *block;

	if (denied) {
		*error = denied;
		return NULL;
	}
	block = kvmalloc(wanted, BLOCK_GFP);
	if (!block && sfu_alloc_reclaim(bytes))
		block = kvmalloc(wanted, BLOCK_GFP);
	if (!block) {
		sfu_budget_uncharge(uid, bytes);
		*error = SFRAME_ERR_NO_MEMORY;
		return NULL;
	}
	block->bytes = bytes;
	block->uid = uid;
	return block->data;
}

static struct block *block_of(void *data)
{
	return data ? data - offsetof(struct block, data) : NULL;
}

size_t sfu_charged_bytes(void *data)
{
	return data ? block_of(data)->bytes : 0;
}

void sfu_free(void *data)
{
	struct block *block = block_of(data);

	if (block) {
		sfu_budget_uncharge(block->uid, block->bytes);
		kvfree(block);
	}
}

static void free_evicted(struct rcu_head *rcu)
{
	struct block *block = container_of(rcu, struct block, rcu);

	sfu_budget_evicted_freed(block->bytes);
	kvfree(block);
}

/* Not kvfree_rcu(), which can wait for seconds to fill a batch. */
void sfu_free_evicted(void *data)
{
	struct block *block = block_of(data);

	if (block) {
		sfu_budget_evict(block->uid, block->bytes);
		call_rcu(&block->rcu, free_evicted);
	}
}

static void free_retired(struct rcu_head *rcu)
{
	struct block *block = container_of(rcu, struct block, rcu);

	sfu_budget_retired_freed(block->uid, block->bytes);
	kvfree(block);
}

void sfu_free_retired(void *data)
{
	struct block *block = block_of(data);

	sfu_budget_retire(block->uid, block->bytes);
	call_rcu(&block->rcu, free_retired);
}

void sfu_alloc_init(size_t (*evict)(kuid_t uid, enum sfu_shortage shortage))
{
	evict_one = evict;
}

void sfu_alloc_exit(void)
{
	rcu_barrier();
	sfu_budget_exit();
}
