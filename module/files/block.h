/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory for tables, and for compiling them. The caller charges it to a user. */
#ifndef SFU_BLOCK_H
#define SFU_BLOCK_H

#include <linux/types.h>

/* What a block of @size takes from the system, with the allocator's rounding. */
size_t sfu_block_cost(size_t size);
void *sfu_block_alloc(size_t size);

/* These accept NULL. The first gives the block's cost. */
size_t sfu_block_bytes(void *block);
void sfu_block_free(void *block);
/* For a table that a sample may be reading. */
void sfu_block_free_after_rcu(void *block);

/* Sleeps while more than @bytes wait for RCU. Hold no lock. */
void sfu_block_limit_backlog(size_t bytes);

#endif /* SFU_BLOCK_H */
