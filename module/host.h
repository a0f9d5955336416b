/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walker's view of the current process. core/walk.h describes the interface. */
#ifndef SFU_HOST_H
#define SFU_HOST_H

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "files/file.h"
#include "mm/space.h"

/* The kernel nests return probes no deeper. */
#define SFU_MAX_RETURN_PROBES 64

/* Used under rcu_read_lock() and pagefault_disable(). */
struct sframe_host {
	const struct pt_regs *regs;
	const struct sfu_mapping_list *list;
	const struct sfu_mapping *last_mapping;
	unsigned long read_limit;
};

static __always_inline bool sframe_host_begin(struct sframe_host *host)
{
	/* The addresses to read are not known yet, so this names any, and each read checks. */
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
	const struct sfu_mapping *mapping = host->last_mapping;
	const struct sframe_table *table;

	if (!mapping || address < mapping->start || address >= mapping->end) {
		mapping = sfu_mappings_find(host->list, address, address + 1);
		if (!mapping)
			return NULL;
		host->last_mapping = mapping;
	}
	table = sfu_file_table(mapping->file);
	if (!table)
		return NULL;
	return sframe_lookup_offset(table, address - mapping->start + mapping->offset);
}

static __always_inline u64 sframe_host_register(struct sframe_host *host, unsigned int reg)
{
	return sfu_arch_register(host->regs, reg);
}

static inline bool sfu_is_trampoline(u64 address)
{
	unsigned long trampoline = sfu_space_trampoline(current->mm);

	return trampoline && address - trampoline < UPROBE_XOL_SLOT_BYTES;
}

/*
 * The record of a probed call outlives a longjmp, after which its slot holds other
 * return addresses, so the address itself is checked too. A sample can interrupt
 * the task while it frees the records, so no pointer in them is trusted.
 */
static inline bool sframe_host_real_return(struct sframe_host *host, u64 slot, u64 *address)
{
	struct return_instance *probe = current->utask ? current->utask->return_instances : NULL;
	unsigned long stack, original;
	unsigned int i;

	if (!probe || !sfu_is_trampoline(*address))
		return false;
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
