// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/minmax.h>
#include <linux/overflow.h>

#include "budget.h"
#include "maps.h"

/* If it wraps, a rule cached four billion lists ago could spoil one stack. */
static atomic_t last_tag;

struct sfu_maps *sfu_maps_alloc(u32 capacity, kuid_t uid)
{
	enum sframe_error error;
	struct sfu_maps *maps;

	capacity = min(capacity, SFU_MAX_MAPS);
	maps = sfu_cache_alloc(uid, struct_size(maps, entries, capacity), &error);
	if (!maps)
		return NULL;
	refcount_set(&maps->refs, 1);
	maps->tag = atomic_inc_return(&last_tag) ?: atomic_inc_return(&last_tag);
	maps->count = 0;
	maps->capacity = capacity;
	maps->prune_at = 0;
	maps->given_before = 0;
	maps->given_after = 0;
	return maps;
}

bool sfu_maps_append(struct sfu_maps *maps, const struct sfu_map *map, unsigned long start,
		     unsigned long end)
{
	struct sfu_map *last = maps->count ? &maps->entries[maps->count - 1] : NULL;
	struct sfu_map part = {
		.start = max(start, map->start),
		.end = min(end, map->end),
		.object = map->object,
	};

	if (part.start >= part.end)
		return true;
	part.offset = map->offset + (part.start - map->start);
	if (last && last->object == part.object && last->end == part.start &&
	    last->offset + (last->end - last->start) == part.offset) {
		last->end = part.end;
		return true;
	}
	if (maps->count == maps->capacity)
		return false;
	sfu_object_get(part.object);
	maps->entries[maps->count++] = part;
	return true;
}

/*
 * If no other space shares @old, its references move, and @given says so. That
 * keeps a dlopen cheap in a process with many libraries.
 */
static void copy_entries(struct sfu_maps *maps, const struct sfu_maps *old, u32 first, u32 count,
			 u32 *given)
{
	u32 i;

	memcpy(&maps->entries[maps->count], &old->entries[first], count * sizeof(*old->entries));
	maps->count += count;
	if (refcount_read(&old->refs) == 1) {
		*given = count;
		return;
	}
	for (i = first; i < first + count; i++)
		sfu_object_get(old->entries[i].object);
}

bool sfu_maps_copy_before(struct sfu_maps *maps, struct sfu_maps *old, unsigned long start)
{
	u32 whole = sfu_maps_search(old, start);

	if (whole > maps->capacity - maps->count)
		return false;
	copy_entries(maps, old, 0, whole, &old->given_before);
	return whole == old->count || sfu_maps_append(maps, &old->entries[whole], 0, start);
}

bool sfu_maps_copy_after(struct sfu_maps *maps, struct sfu_maps *old, unsigned long end)
{
	u32 first = sfu_maps_search(old, end);

	if (first == old->count)
		return true;
	/* The first may be cut, or may join the entry before it. */
	if (!sfu_maps_append(maps, &old->entries[first++], end, ULONG_MAX) ||
	    old->count - first > maps->capacity - maps->count)
		return false;
	copy_entries(maps, old, first, old->count - first, &old->given_after);
	return true;
}

void sfu_maps_put(struct sfu_maps *maps)
{
	u32 i;

	if (!maps || !refcount_dec_and_test(&maps->refs))
		return;
	/* Samples that still read the list are safe: objects too are freed by RCU. */
	for (i = maps->given_before; i < maps->count - maps->given_after; i++)
		sfu_object_put(maps->entries[i].object);
	sfu_block_retire(maps);
}
