/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recent rules, held by value so that they cannot dangle. All processes on a CPU share
 * one cache. A key is an address plus a tag that is random and secret, so that no
 * process can find, or probe for, the entries of another.
 */
#ifndef SFRAME_CORE_CACHE_H
#define SFRAME_CORE_CACHE_H

#include "arch/all.h"

#define SFRAME_CACHE_SETS	1024
/* A set is then one line of the CPU's own cache. */
#define SFRAME_CACHE_WAYS	4

struct sframe_cache_entry {
	union {
		struct {
			union sframe_compact_rule rule;
			u32 file_id;	/* whose table the rule is from */
		};
		u64 rule_and_file;
	};
	u64 key;
};

/* Starts zeroed, and serves one walk at a time. */
struct sframe_cache {
	struct sframe_cache_entry entries[SFRAME_CACHE_SETS * SFRAME_CACHE_WAYS];
};

static __always_inline struct sframe_cache_entry *sframe_cache_set(struct sframe_cache *cache, u64 key)
{
	const u32 set_bytes = SFRAME_CACHE_WAYS * sizeof(cache->entries[0]);
	/* Fibonacci hashing, in as many bits as an offset in the cache has. */
	const u32 golden = (u32)(0x9e3779b9ULL * sizeof(*cache) >> 32) | 1;

	return (struct sframe_cache_entry *)((u8 *)cache + ((u32)key * golden & (sizeof(*cache) - set_bytes)));
}

/* It gives no NULL, since the kernel's compiler flags would keep a test for that. */
static __always_inline bool sframe_cache_find(struct sframe_cache *cache, u64 key,
					      const union sframe_compact_rule **rule)
{
	const struct sframe_cache_entry *entry = sframe_cache_set(cache, key);
	bool found = likely(entry->key == key) || (++entry)->key == key || (++entry)->key == key ||
		     (++entry)->key == key;

	*rule = &entry->rule;
	return found;
}

/* An assignment can become a call of memcpy(), and no call may be made while user access is on. */
static __always_inline void sframe_cache_copy(struct sframe_cache_entry *to,
					      const struct sframe_cache_entry *from)
{
	to->rule_and_file = from->rule_and_file;
	to->key = from->key;
}

/*
 * For a key that is not there. A timer's PC seldom comes again, so what is @fleeting
 * takes only the place of the set's oldest entry.
 */
static __always_inline const union sframe_compact_rule *
sframe_cache_add(struct sframe_cache *cache, u64 key, u32 compact, u32 file_id, bool fleeting)
{
	struct sframe_cache_entry *set = sframe_cache_set(cache, key);
	struct sframe_cache_entry *entry = &set[SFRAME_CACHE_WAYS - 1];

	if (likely(!fleeting)) {
		sframe_cache_copy(&set[3], &set[2]);
		sframe_cache_copy(&set[2], &set[1]);
		sframe_cache_copy(&set[1], &set[0]);
		entry = set;
	}
	entry->key = key;
	entry->file_id = file_id;
	entry->rule.word = compact;
	return &entry->rule;
}

/* Drops the rules of each file that @is_stale names. It reads the whole cache. */
static __always_inline void sframe_cache_forget(struct sframe_cache *cache,
						bool (*is_stale)(u32 file_id, unsigned long since),
						unsigned long since)
{
	unsigned int i;

	for (i = 0; i < SFRAME_CACHE_SETS * SFRAME_CACHE_WAYS; i++) {
		if (is_stale(cache->entries[i].file_id, since))
			cache->entries[i].key = 0;
	}
}

#endif /* SFRAME_CORE_CACHE_H */
