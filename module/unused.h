/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cached objects that have no user, in the order in which they lost the last.
 * Finding one to evict so never looks at the others, however many there are.
 */
#ifndef SFU_UNUSED_H
#define SFU_UNUSED_H

#include "object.h"

/* The caller of each holds the cache's lock. */

/* Takes a reference to an object that may have none. */
void sfu_unused_revive(struct sfu_object *object);

/* These return NULL if there is none. The caller must remove the object from the cache. */
struct sfu_object *sfu_unused_take_oldest(void);
struct sfu_object *sfu_unused_take_oldest_of(kuid_t owner);

#endif /* SFU_UNUSED_H */
