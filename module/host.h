/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walker's view of the current process. core/walk.h describes the interface. */
#ifndef SFU_HOST_H
#define SFU_HOST_H

#include <linux/uaccess.h>

#include "arch.h"
#include "files/file.h"
#include "jit.h"
#include "mm/memory.h"
#include "probes.h"

/* Used under rcu_read_lock_sched() and pagefault_disable(). */
struct sframe_host {
	const struct pt_regs *regs;
	u64 pc;			/* these two can differ from @regs in a probe */
	u64 sp;
	struct sfu_space *space;
	const struct sfu_mapping_list *list;
	struct sfu_code last_code;	/* the last search's mapping, or gap between mappings */
	u64 jit_page;		/* the number of the last page that was found to hold such code */
	u64 file_page;
	struct sfu_arch_bounds bounds;
};

static __always_inline void sfu_host_init(struct sframe_host *host, struct pt_regs *regs,
					  struct sfu_space *space, const struct sfu_mapping_list *list)
{
	host->regs = regs;
	host->pc = instruction_pointer(regs);
	host->sp = user_stack_pointer(regs);
	host->space = space;
	host->list = list;
	host->last_code.end = 0;
	host->jit_page = U64_MAX;
	host->file_page = U64_MAX;
	host->bounds = sfu_arch_bounds();
}

static __always_inline bool sframe_host_begin(struct sframe_host *host, u64 address)
{
	/* The later addresses are not known yet, so each read confines its own. */
	return user_read_access_begin((const void __user *)sfu_arch_untag(address), sizeof(u64));
}

static __always_inline void sframe_host_end(struct sframe_host *host)
{
	user_read_access_end();
}

static __always_inline bool sframe_host_read(struct sframe_host *host, u64 address, u64 *word)
{
	u64 value;

	/* The value selects a cache line, so not even speculation may read the kernel. */
	if (unlikely(!sfu_arch_confine(&host->bounds, &address)))
		return false;
	unsafe_get_user(value, (const u64 __user *)address, fault);
	*word = value;
	return true;
fault:
	return false;
}

static __always_inline u64 sframe_host_read_or(struct sframe_host *host, u64 address, u64 fallback)
{
	if (unlikely(!sfu_arch_confine(&host->bounds, &address)))
		return fallback;
	return sfu_arch_load_or(address, fallback);
}

static __always_inline void sframe_host_prefetch(struct sframe_host *host, u64 address, u64 distance)
{
	sfu_arch_prefetch(&host->bounds, address, distance);
}

/* Its file is NULL in a gap. A JIT's frames mostly lie in one, so one search serves them all. */
static __always_inline const struct sfu_code *sfu_host_code_at(struct sframe_host *host, u64 address)
{
	if (address >= host->last_code.end || address < host->last_code.start)
		sfu_mappings_around(host->list, address, &host->last_code);
	return &host->last_code;
}

static noinline __maybe_unused bool sfu_host_set_view(const struct sfu_code *code, u64 address,
						      struct sframe_view *view)
{
	struct sframe_mapped mapped = { sfu_file_table(code->file), code->start, code->end, code->bias,
					code->file->id };

	return mapped.table && sframe_view_set(view, &mapped, address);
}

static __always_inline bool sframe_host_view(struct sframe_host *host, u64 address,
					     struct sframe_view *view)
{
	const struct sfu_code *code = sfu_host_code_at(host, address);

	return code->file && sfu_host_set_view(code, address, view);
}

static __always_inline enum sframe_memory sframe_host_memory(struct sframe_host *host, u64 address)
{
	u64 page = address >> PAGE_SHIFT;
	enum sframe_memory memory;

	if (page == host->jit_page)
		return SFRAME_JIT_CODE;
	if (page == host->file_page)
		return SFRAME_FILE_CODE;
	memory = sfu_memory_at(host->space, address, sfu_host_code_at(host, address)->file);
	if (memory == SFRAME_JIT_CODE)
		host->jit_page = page;
	else if (memory == SFRAME_FILE_CODE)
		host->file_page = page;
	return memory;
}

static __always_inline u64 sframe_host_register(struct sframe_host *host, unsigned int reg)
{
	if (reg == SFRAME_ARCH_PC)
		return host->pc;
	return reg == SFRAME_ARCH_SP ? host->sp : sfu_arch_register(host->regs, reg);
}

static __always_inline u64 sframe_host_strip(struct sframe_host *host, u64 address)
{
	return sfu_arch_strip_return(address);
}

static inline bool sframe_host_real_return(struct sframe_host *host, u64 sp, u64 slack, u64 *address)
{
	return current->utask && sfu_probes_real_return(sp, slack, address);
}

/* Like the cache, the request belongs to a walk that has interrupted no other. */
static inline struct sframe_jit_request *sframe_host_request(struct sframe_host *host,
							     bool has_cache)
{
	/* The first slot is the first to be taken, and none is ever cleared. */
	return has_cache && READ_ONCE(host->space->runtimes[0]) ? sfu_jit_request() : NULL;
}

static inline bool sframe_host_ask(struct sframe_host *host, struct sframe_jit_request *request)
{
	return sfu_jit_ask(host->space, host->list, sfu_host_code_at(host, request->frame.pc), request);
}

#endif /* SFU_HOST_H */
