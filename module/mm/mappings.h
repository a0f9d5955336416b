/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A sorted list of a process's executable ELF mappings, so that a sample need
 * touch no VMA, open file or inode. A published list never changes, and a fork
 * shares it. It can be out of date, which costs a stack and nothing more.
 *
 * An edit copies the list. So that it need not copy a long one, the older
 * mappings sit in a second list, the base, which one version hands to the next.
 */
#ifndef SFU_MAPPINGS_H
#define SFU_MAPPINGS_H

#include <linux/refcount.h>
#include <linux/uidgid.h>

/* Making a new base reads every mapping under the mmap lock, so their number needs a bound. */
#define SFU_MAX_MAPPINGS 8192U

struct sfu_file;

struct sfu_mapping {
	unsigned long start;
	unsigned long end;
	u64 offset;
	struct sfu_file *file;		/* referenced, once it is in a list */
	bool displaced;			/* anonymous code that is not the file's is there now */
};

struct sfu_mapping_list {
	u64 tag;		/* tells it from other lists; not 0; see core/cache.h */
	refcount_t refs;
	u32 count;
	u32 capacity;
	u32 sweep_at;		/* in a base: the count at which to look for dead mappings */
	struct sfu_mapping_list *base;	/* referenced, or NULL. It has no base, and no overlap */
	struct sfu_mapping mappings[];
};

/*
 * Makes a new list from an old one, with the mappings in one range replaced:
 *
 *	sfu_edit_begin()
 *	sfu_edit_keep()		for all code in the process, while sfu_edit_is_sweeping()
 *	sfu_edit_add()		for each mapping in the range
 *	sfu_edit_end()
 *
 * Both loops go up through the addresses. The fields are private.
 */
struct sfu_edit {
	struct sfu_mapping_list *list;
	const struct sfu_mapping_list *tail;	/* its mappings above the range come last */
	unsigned long start;
	unsigned long end;
	u32 swept;
	u32 kept;
	bool sweeping;
	bool complete;
};

/* @old may be NULL, and must outlive the edit. @count bounds the adds. May sleep, or fail. */
bool sfu_edit_begin(struct sfu_edit *edit, const struct sfu_mapping_list *old, unsigned long start,
		    unsigned long end, u32 count, kuid_t uid);

/* munmap has no hook, so an edit now and then asks which addresses still hold code. */
static inline bool sfu_edit_is_sweeping(const struct sfu_edit *edit)
{
	return edit->sweeping;
}

void sfu_edit_keep(struct sfu_edit *edit, unsigned long start, unsigned long end);

/* Adds the part of @mapping that lies in the range. */
void sfu_edit_add(struct sfu_edit *edit, const struct sfu_mapping *mapping);

/* Returns the new list. Clears @complete if a mapping was left out for want of room. */
struct sfu_mapping_list *sfu_edit_end(struct sfu_edit *edit, bool *complete);

void sfu_mappings_init(void);

static inline void sfu_mappings_get(struct sfu_mapping_list *list)
{
	refcount_inc(&list->refs);
}

/* Does not sleep. Accepts NULL. */
void sfu_mappings_put(struct sfu_mapping_list *list);

/* The first mapping that overlaps [@start, @end), or NULL. It does not look in the base. */
static inline const struct sfu_mapping *sfu_mappings_find_own(const struct sfu_mapping_list *list,
							      unsigned long start,
							      unsigned long end)
{
	u32 low = 0, high = list->count;

	while (low < high) {
		u32 middle = low + (high - low) / 2;

		if (list->mappings[middle].end <= start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < list->count && list->mappings[low].start < end ? &list->mappings[low] : NULL;
}

/* The same, among the mappings of @list and of its base. */
static inline const struct sfu_mapping *sfu_mappings_find(const struct sfu_mapping_list *list,
							  unsigned long start, unsigned long end)
{
	const struct sfu_mapping *own = sfu_mappings_find_own(list, start, end);

	if (!list->base || (own && own->start <= start))
		return own;
	return sfu_mappings_find_own(list->base, start, own ? own->start : end) ?: own;
}

/* The mapping whose file's code is at @address, or NULL. */
static inline const struct sfu_mapping *sfu_mappings_at(const struct sfu_mapping_list *list,
							unsigned long address)
{
	const struct sfu_mapping *mapping = sfu_mappings_find(list, address, address + 1);

	return mapping && !mapping->displaced ? mapping : NULL;
}

#endif /* SFU_MAPPINGS_H */
