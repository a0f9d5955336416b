// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/overflow.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "compat.h"
#include "files/block.h"

/* A stack trace is not worth waking the OOM killer. */
#define BLOCK_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct block {
	struct rcu_head rcu;
	size_t bytes;
	u64 data[];
};

static atomic_long_t backlog_bytes;

size_t sfu_block_cost(size_t size)
{
	return kmalloc_size_roundup(size_add(sizeof(struct block), size));
}

void *sfu_block_alloc(size_t size)
{
	struct block *block = kvmalloc(size_add(sizeof(*block), size), BLOCK_GFP);

	if (!block)
		return NULL;
	block->bytes = sfu_block_cost(size);
	return block->data;
}

static struct block *block_of(void *data)
{
	return data ? data - offsetof(struct block, data) : NULL;
}

size_t sfu_block_bytes(void *data)
{
	return data ? block_of(data)->bytes : 0;
}

void sfu_block_free(void *data)
{
	kvfree(block_of(data));
}

static void free_from_backlog(struct rcu_head *rcu)
{
	struct block *block = container_of(rcu, struct block, rcu);

	atomic_long_sub(block->bytes, &backlog_bytes);
	kvfree(block);
}

/* kvfree_rcu() can wait for seconds to fill a batch, so this has a callback of its own. */
void sfu_block_free_after_rcu(void *data)
{
	struct block *block = block_of(data);

	if (block) {
		atomic_long_add(block->bytes, &backlog_bytes);
		call_rcu(&block->rcu, free_from_backlog);
	}
}

void sfu_block_limit_backlog(size_t bytes)
{
	if (atomic_long_read(&backlog_bytes) > bytes)
		rcu_barrier();
}
