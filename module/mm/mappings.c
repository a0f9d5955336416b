// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/minmax.h>
#include <linux/overflow.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "files/alloc.h"
#include "files/file.h"
#include "mm/mappings.h"

#define REBASE_AT	64	/* mappings outside the base */
#define ROOM_FOR_CUT	1	/* a range can cut one old mapping in two */

static siphash_key_t tag_secret __read_mostly;
static atomic64_t lists_made;

void sfu_mappings_init(void)
{
	get_random_bytes(&tag_secret, sizeof(tag_secret));
}

static struct sfu_mapping_list *alloc_list(struct sfu_mapping_list *base, u32 capacity, kuid_t uid)
{
	struct sfu_mapping_list *list;
	enum sframe_error error;

	capacity = min(capacity, SFU_MAX_MAPPINGS);
	list = sfu_alloc(uid, struct_size(list, mappings, capacity), &error);
	if (!list)
		return NULL;
	refcount_set(&list->refs, 1);
	list->tag = siphash_1u64(atomic64_inc_return(&lists_made), &tag_secret) ?: 1;
	list->count = 0;
	list->capacity = capacity;
	list->sweep_at = 0;
	list->base = base;
	if (base)
		sfu_mappings_get(base);
	return list;
}

/* Appends the part of @mapping within [@start, @end). False if there is no room. */
static bool append(struct sfu_mapping_list *list, const struct sfu_mapping *mapping,
		   unsigned long start, unsigned long end)
{
	struct sfu_mapping *last = list->count ? &list->mappings[list->count - 1] : NULL;
	struct sfu_mapping part = {
		.start = max(start, mapping->start),
		.end = min(end, mapping->end),
		.file = mapping->file,
		.displaced = mapping->displaced,
	};

	if (part.start >= part.end)
		return true;
	part.offset = mapping->offset + (part.start - mapping->start);
	if (last && last->file == part.file && last->end == part.start &&
	    last->displaced == part.displaced &&
	    last->offset + (last->end - last->start) == part.offset) {
		last->end = part.end;
		return true;
	}
	if (list->count == list->capacity)
		return false;
	sfu_file_get(part.file);
	list->mappings[list->count++] = part;
	return true;
}

/* The same for each mapping of @old, without those of its base. */
static bool append_own(struct sfu_mapping_list *list, const struct sfu_mapping_list *old,
		       unsigned long start, unsigned long end)
{
	const struct sfu_mapping *mapping = sfu_mappings_find_own(old, start, end);

	for (; mapping && mapping < old->mappings + old->count && mapping->start < end; mapping++) {
		if (!append(list, mapping, start, end))
			return false;
	}
	return true;
}

/* And with those of its base. */
static bool append_all(struct sfu_mapping_list *list, const struct sfu_mapping_list *old,
		       unsigned long start, unsigned long end)
{
	const struct sfu_mapping *own;

	if (!old->base)
		return append_own(list, old, start, end);
	for (; start < end && (own = sfu_mappings_find_own(old, start, end)); start = own->end) {
		if (!append_own(list, old->base, start, own->start) ||
		    !append(list, own, start, end))
			return false;
	}
	return append_own(list, old->base, start, end);
}

/* The new base gets all of @old that lies outside the range. */
static void begin_on_new_base(struct sfu_edit *edit, const struct sfu_mapping_list *old, u32 count,
			      kuid_t uid)
{
	u32 total = old->count + (old->base ? old->base->count : 0);
	struct sfu_mapping_list *base = alloc_list(NULL, total + ROOM_FOR_CUT, uid);

	if (!base)
		return;
	edit->complete &= append_all(base, old, 0, edit->start);
	edit->complete &= append_all(base, old, edit->end, ULONG_MAX);
	if (old->base)
		base->sweep_at = old->base->sweep_at;
	edit->sweeping = base->count >= base->sweep_at;
	edit->list = alloc_list(base, count, uid);
	sfu_mappings_put(base);
}

static void begin_on_same_base(struct sfu_edit *edit, const struct sfu_mapping_list *old, u32 count,
			       kuid_t uid)
{
	edit->list = alloc_list(old->base, old->count + ROOM_FOR_CUT + count, uid);
	edit->tail = old;
	if (edit->list)
		edit->complete &= append_own(edit->list, old, 0, edit->start);
}

bool sfu_edit_begin(struct sfu_edit *edit, const struct sfu_mapping_list *old, unsigned long start,
		    unsigned long end, u32 count, kuid_t uid)
{
	static const struct sfu_mapping_list empty;

	*edit = (struct sfu_edit){ .start = start, .end = end, .complete = true };
	old = old ?: &empty;
	/* Other lists share the base, so a change within it needs a new one. */
	if (old->count >= REBASE_AT || (old->base && sfu_mappings_find_own(old->base, start, end)))
		begin_on_new_base(edit, old, count, uid);
	else
		begin_on_same_base(edit, old, count, uid);
	return edit->list;
}

void sfu_edit_keep(struct sfu_edit *edit, unsigned long start, unsigned long end)
{
	struct sfu_mapping_list *base = edit->list->base;

	while (edit->swept < base->count && base->mappings[edit->swept].start < end) {
		const struct sfu_mapping *mapping = &base->mappings[edit->swept++];

		if (mapping->end > start)
			base->mappings[edit->kept++] = *mapping;
		else
			sfu_file_put(mapping->file);
	}
	if (edit->swept < base->count)
		return;
	base->count = edit->kept;
	/* When it has doubled, but before it is full and live mappings find no room. */
	base->sweep_at = min(2 * edit->kept, SFU_MAX_MAPPINGS - 2 * REBASE_AT);
	edit->sweeping = false;
}

void sfu_edit_add(struct sfu_edit *edit, const struct sfu_mapping *mapping)
{
	edit->complete &= append(edit->list, mapping, edit->start, edit->end);
}

struct sfu_mapping_list *sfu_edit_end(struct sfu_edit *edit, bool *complete)
{
	/* What lies above the last code is dead. */
	if (edit->sweeping)
		sfu_edit_keep(edit, ULONG_MAX, ULONG_MAX);
	if (edit->tail)
		edit->complete &= append_own(edit->list, edit->tail, edit->end, ULONG_MAX);
	*complete &= edit->complete;
	return edit->list;
}

/* A sample can still be reading the list. Its base and its files too are freed only by RCU. */
void sfu_mappings_put(struct sfu_mapping_list *list)
{
	while (list && refcount_dec_and_test(&list->refs)) {
		struct sfu_mapping_list *base = list->base;
		u32 i;

		for (i = 0; i < list->count; i++)
			sfu_file_put(list->mappings[i].file);
		sfu_free_retired(list);
		list = base;
	}
}
