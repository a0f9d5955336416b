/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether an address of the current process holds code. */
#ifndef SFU_MEMORY_H
#define SFU_MEMORY_H

#include "core/memory.h"
#include "mm/space.h"

/* Under RCU, in any context. @space and @list are the process's. */
enum sframe_memory sfu_memory_at(const struct sfu_space *space, const struct sfu_mapping_list *list,
				 u64 address);

#endif /* SFU_MEMORY_H */
