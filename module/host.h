/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walker's view of the current process. core/walk.h describes the interface. */
#ifndef SFU_HOST_H
#define SFU_HOST_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "maps.h"

/* The kernel nests return probes no deeper. */
#define SFU_MAX_RETURN_PROBES 64

/* Used under rcu_read_lock() and pagefault_disable(). */
struct sframe_host {
	const struct pt_regs *regs;
	const struct sfu_maps *maps;
	const struct sfu_map *last_map;
	unsigned long read_limit;
};

static __always_inline bool sframe_host_begin(struct sframe_host *host)
{
	/* Addresses come from the stack, so each read checks its own. */
	return user_read_access_begin((const void __user *)PAGE_SIZE, sizeof(u64));
}

static __always_inline void sframe_host_end(struct sframe_host *host)
{
	user_read_access_end();
}

static __always_inline bool sframe_host_read(struct sframe_host *host, u64 address, u64 *word)
{
	unsigned long limit = host->read_limit;
	u64 value;

	if (unlikely(address >= limit))
		return false;
	/* The value selects a cache line, so not even speculation may read the kernel. */
	address = array_index_nospec(address, limit);
	unsafe_get_user(value, (const u64 __user *)address, fault);
	*word = value;
	return true;
fault:
	return false;
}

static inline const struct sframe_rule *sframe_host_rule(struct sframe_host *host, u64 address)
{
	const struct sfu_map *map = host->last_map;
	const struct sframe_table *table;

	if (!map || address < map->start || address >= map->end) {
		map = sfu_maps_find(host->maps, address, address + 1);
		if (!map)
			return NULL;
		host->last_map = map;
	}
	table = rcu_dereference(map->object->table);
	return table ? sframe_lookup_offset(table, address - map->start + map->offset) : NULL;
}

static __always_inline u64 sframe_host_register(struct sframe_host *host, unsigned int reg)
{
	return sfu_arch_register(host->regs, reg);
}

/* The task can be half way through freeing this list, so no pointer in it is trusted. */
static inline bool sframe_host_real_return(struct sframe_host *host, u64 slot, u64 *address)
{
	struct return_instance *probe = current->utask ? current->utask->return_instances : NULL;
	unsigned long stack, original;
	unsigned int i;

	for (i = 0; probe && i < SFU_MAX_RETURN_PROBES; i++) {
		if (get_kernel_nofault(stack, &probe->stack))
			break;
		if (stack == slot && !get_kernel_nofault(original, &probe->orig_ret_vaddr) &&
		    original < host->read_limit) {
			*address = original;
			return true;
		}
		if (get_kernel_nofault(probe, &probe->next))
			break;
	}
	return false;
}

#endif /* SFU_HOST_H */
