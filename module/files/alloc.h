/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Allocates within the budget, and makes room at a limit. */
#ifndef SFU_ALLOC_H
#define SFU_ALLOC_H

#include <linux/uidgid.h>

#include <sframe/codes.h>

/* At a limit, @evict gives up one unused thing, which with @own_only is @uid's, or fails. */
void sfu_alloc_init(bool (*evict)(kuid_t uid, bool own_only));
/* Waits for all RCU callbacks, those of other files too. */
void sfu_alloc_exit(void);

/* A block remembers its charge. May sleep, and may call the evictor. */
void *sfu_alloc(kuid_t uid, size_t size, enum sframe_error *error);
/* Only charges, for memory that cannot be a block. Undo it with sfu_budget_uncharge(). */
enum sframe_error sfu_alloc_charge(kuid_t uid, size_t bytes);

/* Accepts NULL. */
void sfu_free(void *block);
/* These free after a grace period, and do not sleep. Evicting uncharges at once, and takes NULL. */
void sfu_free_evicted(void *block);
void sfu_free_retired(void *block);

#endif /* SFU_ALLOC_H */
