/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sorted list of a process's executable ELF mappings, so that a sample need
 * touch no VMA, file or inode. A published list never changes, and a fork
 * shares it. It can be out of date, which costs a stack and nothing more.
 */
#ifndef SFU_MAPS_H
#define SFU_MAPS_H

#include <linux/refcount.h>

#include "object.h"

/* Each change copies the list, so its length needs a bound. */
#define SFU_MAX_MAPS 8192U

struct sfu_map {
	unsigned long start;
	unsigned long end;
	u64 offset;
	struct sfu_object *object;	/* referenced */
};

struct sfu_maps {
	refcount_t refs;
	u32 tag;		/* tells it from other lists in the rule caches */
	u32 count;
	u32 capacity;
	u32 prune_at;		/* the count at which to look for unmapped entries */
	u32 given_before;	/* so many entries at each end gave their references away */
	u32 given_after;
	struct sfu_map entries[];
};

struct sfu_maps *sfu_maps_alloc(u32 capacity, kuid_t uid);

/* Appends the part of @map within [@start, @end). False if there is no room. */
bool sfu_maps_append(struct sfu_maps *maps, const struct sfu_map *map, unsigned long start,
		     unsigned long end);

/*
 * These copy the entries of @old that lie before @start, or after @end. @old is
 * about to be put, and the caller keeps forks out. False if there is no room.
 */
bool sfu_maps_copy_before(struct sfu_maps *maps, struct sfu_maps *old, unsigned long start);
bool sfu_maps_copy_after(struct sfu_maps *maps, struct sfu_maps *old, unsigned long end);

/* Does not sleep. Accepts NULL. */
void sfu_maps_put(struct sfu_maps *maps);

/* The index of the first entry that ends after @start, or the count. */
static inline u32 sfu_maps_search(const struct sfu_maps *maps, unsigned long start)
{
	u32 low = 0, high = maps->count;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (maps->entries[middle].end <= start)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The first entry that overlaps [@start, @end), or NULL. */
static inline const struct sfu_map *sfu_maps_find(const struct sfu_maps *maps, unsigned long start,
						  unsigned long end)
{
	u32 i = sfu_maps_search(maps, start);

	return i < maps->count && maps->entries[i].start < end ? &maps->entries[i] : NULL;
}

#endif /* SFU_MAPS_H */
