/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Allocates within the budget, and makes room at a limit. */
#ifndef SFU_ALLOC_H
#define SFU_ALLOC_H

#include <linux/uidgid.h>

#include <sframe/codes.h>

enum sfu_shortage {
	SFU_USER_SHORT,		/* at their own limit, users evict only what is theirs */
	SFU_TOTAL_SHORT,
	SFU_SYSTEM_SHORT,
};

/* @evict gives up one unused thing and returns its size, or returns 0. */
void sfu_alloc_init(size_t (*evict)(kuid_t uid, enum sfu_shortage shortage));
/* Waits for all RCU callbacks, those of other files too. */
void sfu_alloc_exit(void);

/* A block remembers its charge. May sleep, and may call the evictor. */
void *sfu_alloc(kuid_t uid, size_t size, enum sframe_error *error);
size_t sfu_bytes_to_charge(size_t size);
/* Only charges, for memory that cannot be a block. Undo it with sfu_budget_uncharge(). */
enum sframe_error sfu_alloc_charge(kuid_t uid, size_t bytes);

/* Has the evictor give about @bytes back to the system. Returns how many it did. */
size_t sfu_alloc_reclaim(size_t bytes);

/* These two accept NULL. */
size_t sfu_charged_bytes(void *block);
void sfu_free(void *block);
/* These free after a grace period, and do not sleep. Evicting uncharges at once, and takes NULL. */
void sfu_free_evicted(void *block);
void sfu_free_retired(void *block);

#endif /* SFU_ALLOC_H */
