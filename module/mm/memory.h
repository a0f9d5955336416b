/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether an address of the current process holds code. */
#ifndef SFU_MEMORY_H
#define SFU_MEMORY_H

#include "core/memory.h"
#include "mm/space.h"

/* Under RCU, in any context. @is_listed: the process's @space has a file at @address. */
enum sframe_memory sfu_memory_at(const struct sfu_space *space, u64 address, bool is_listed);

#endif /* SFU_MEMORY_H */
