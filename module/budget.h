/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that a user can make the module hold, counted for each user and in total. */
#ifndef SFU_BUDGET_H
#define SFU_BUDGET_H

#include <linux/uidgid.h>

#include <sframe/uapi.h>

u64 sfu_max_file_bytes(void);

/* Whether @bytes would be allowed if nothing else were held. */
bool sfu_budget_could_hold(kuid_t uid, size_t bytes);
enum sframe_error sfu_budget_charge(kuid_t uid, size_t bytes);
void sfu_budget_uncharge(kuid_t uid, size_t bytes);
void sfu_budget_count_refusal(void);

/* A block remembers its charge. The caller has charged sfu_block_bytes(@size). */
size_t sfu_block_bytes(size_t size);
void *sfu_block_alloc(kuid_t uid, size_t size);
void sfu_block_free(void *block);
/* Both free after a grace period and do not sleep. Evicting makes room at once. */
void sfu_block_evict(void *block);
void sfu_block_retire(void *block);

/*
 * For a task at its user's limit (@own_only) or the total. Sleeps if much is
 * evicted, so that nobody runs far ahead of RCU, or if much of that limit is
 * retired, so that dead memory does not push out tables.
 */
void sfu_budget_wait_for_dead(kuid_t uid, bool own_only);

/* Waits for all RCU callbacks, the objects' included. */
void sfu_budget_exit(void);

void sfu_budget_status(struct sframe_status *status);

#endif /* SFU_BUDGET_H */
