/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts the bytes that users make the module hold, for each user and in total. */
#ifndef SFU_BUDGET_H
#define SFU_BUDGET_H

#include <linux/uidgid.h>

#include <sframe/uapi.h>

void sfu_budget_init(u64 ram_bytes);
u64 sfu_max_file_bytes(void);

/* Whether @bytes would be allowed if all that is unused were evicted. */
bool sfu_budget_could_hold(kuid_t uid, size_t bytes);
/* Whether a limit has been lowered to less than is held. */
bool sfu_budget_is_overdrawn(kuid_t uid);

/* These do not sleep. Root has no limit of its own. */
enum sframe_error sfu_budget_charge(kuid_t uid, size_t bytes);
void sfu_budget_uncharge(kuid_t uid, size_t bytes);

/* Unused bytes stay charged, and can be evicted. @bytes is negative when they are so no longer. */
void sfu_budget_add_unused(kuid_t uid, long bytes);

/* Retired bytes wait for RCU and stay charged. Evicted bytes wait for RCU, uncharged. */
void sfu_budget_retire(kuid_t uid, size_t bytes);
void sfu_budget_retired_freed(kuid_t uid, size_t bytes);
void sfu_budget_evict(kuid_t uid, size_t bytes);
void sfu_budget_evicted_freed(size_t bytes);

/* Whether a task at its user's limit (@own_only), or at the total, should wait for RCU. */
bool sfu_budget_much_is_dead(kuid_t uid, bool own_only);

void sfu_budget_count_refusal(void);
void sfu_budget_status(struct sframe_status *status);
void sfu_budget_exit(void);

#endif /* SFU_BUDGET_H */
