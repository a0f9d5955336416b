/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The walker's view of a process in user space: registers, a stack and some tables. */
#ifndef SFRAME_HOST_H
#define SFRAME_HOST_H

#ifdef __cplusplus
extern "C" {
#endif
#include "core/table.h"
#include "core/walk.h"
#ifdef __cplusplus
}
#endif

struct sframe_host_mapping {
	u64 start;
	u64 end;
	u64 offset;
	const struct sframe_table *table;	/* NULL for a JIT's code */
};

struct sframe_host {
	u64 registers[SFRAME_ARCH_PC + 1];
	const u8 *stack;
	u64 stack_address;
	u64 stack_size;
	const struct sframe_host_mapping *mappings;
	size_t num_mappings;
	u64 signature_bits;
	u64 probed_sp;		/* of the frame whose return address a probe replaced, or 0 */
	u64 probed_return;
	struct sframe_jit_request *request;	/* with its answer in it already, or NULL */
};

static inline bool sframe_host_begin(const struct sframe_host *host, u64 address)
{
	(void)address;
	return host->stack_size >= sizeof(u64);
}

static inline void sframe_host_end(const struct sframe_host *host)
{
	(void)host;
}

static inline bool sframe_host_read(const struct sframe_host *host, u64 address, u64 *word)
{
	u64 offset = address - host->stack_address;

	if (offset > host->stack_size - sizeof(*word))
		return false;
	memcpy(word, host->stack + offset, sizeof(*word));
	return true;
}

static inline u64 sframe_host_read_or(const struct sframe_host *host, u64 address, u64 fallback)
{
	u64 word;

	return sframe_host_read(host, address, &word) ? word : fallback;
}

/* A prefetch cannot fault, so it needs no test of the stack's bounds. */
static inline void sframe_host_prefetch(const struct sframe_host *host, u64 address, u64 distance)
{
	__builtin_prefetch((const void *)((size_t)host->stack + address - host->stack_address + distance));
}

static inline const struct sframe_host_mapping *
sframe_host_mapping_at(const struct sframe_host *host, u64 address)
{
	size_t i;

	for (i = 0; i < host->num_mappings; i++) {
		if (address >= host->mappings[i].start && address < host->mappings[i].end)
			return &host->mappings[i];
	}
	return NULL;
}

/* No table is replaced here, so the cache need not know which file a rule is from. */
static inline bool sframe_host_view(const struct sframe_host *host, u64 address,
				    struct sframe_view *view)
{
	const struct sframe_host_mapping *map = sframe_host_mapping_at(host, address);
	struct sframe_mapped code;

	if (!map || !map->table)
		return false;
	code.table = map->table;
	code.start = map->start;
	code.end = map->end;
	code.bias = map->offset - map->start;
	code.file_id = 0;
	return sframe_view_set(view, &code, address);
}

static inline enum sframe_memory sframe_host_memory(const struct sframe_host *host, u64 address)
{
	const struct sframe_host_mapping *map = sframe_host_mapping_at(host, address);

	if (!map)
		return SFRAME_NOT_CODE;
	return map->table ? SFRAME_FILE_CODE : SFRAME_JIT_CODE;
}

static inline u64 sframe_host_register(const struct sframe_host *host, unsigned int reg)
{
	return host->registers[reg];
}

static inline u64 sframe_host_strip(const struct sframe_host *host, u64 address)
{
	return SFRAME_ARCH_CALL_BYTES ? address : address & ~host->signature_bits;
}

static inline bool sframe_host_real_return(const struct sframe_host *host, u64 sp, u64 slack,
					   u64 *address)
{
	if (!host->probed_sp || host->probed_sp - sp > slack)
		return false;
	*address = host->probed_return;
	return true;
}

static inline struct sframe_jit_request *sframe_host_request(const struct sframe_host *host,
							     bool has_cache)
{
	(void)has_cache;
	return host->request;
}

static inline bool sframe_host_ask(const struct sframe_host *host,
				   const struct sframe_jit_request *request)
{
	(void)host;
	return sframe_jit_is_answered(request);
}

#endif /* SFRAME_HOST_H */
