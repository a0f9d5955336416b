/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counts the bytes that users make the module hold, for each user and in total.
 * The caller holds sfu_files_lock, except to read a limit.
 */
#ifndef SFU_BUDGET_H
#define SFU_BUDGET_H

#include <linux/uidgid.h>

#include <sframe/uapi.h>

void sfu_budget_init(u64 ram_bytes);
void sfu_budget_exit(void);
u64 sfu_max_file_bytes(void);
u64 sfu_max_total_bytes(void);

/* Root has no limit of its own. */
enum sframe_error sfu_budget_charge(kuid_t uid, size_t bytes);
void sfu_budget_uncharge(kuid_t uid, size_t bytes);
/* No limit refuses this. @to is root, or has something charged already. */
void sfu_budget_move(kuid_t from, kuid_t to, size_t bytes);

/* Unused bytes stay charged, and can be evicted. @bytes is negative when they are so no longer. */
void sfu_budget_add_unused(kuid_t uid, long bytes);
/* Whether @bytes would be allowed if all that is unused were evicted. */
bool sfu_budget_could_hold(kuid_t uid, size_t bytes);
/* Whether a limit has been lowered to less than is held. */
bool sfu_budget_is_overdrawn(kuid_t uid);

void sfu_budget_count_refusal(void);
void sfu_budget_status(struct sframe_status *status);

#endif /* SFU_BUDGET_H */
