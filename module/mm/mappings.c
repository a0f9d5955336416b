// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/slab.h>

#include "files/known.h"
#include "mm/latch.h"
#include "mm/mappings.h"

/*
 * A process can have 65,000 mappings, so its cgroup pays for them, as it does for its
 * VMAs. Charging would slow each exec, so the first few, which take 2 KiB, are free.
 */
#define UNCHARGED_MAPPINGS 16

static __always_inline struct sfu_mapping *mapping_of(struct latch_tree_node *node)
{
	return container_of(node, struct sfu_mapping, node);
}

static __always_inline bool starts_lower(struct latch_tree_node *node, struct latch_tree_node *other)
{
	return mapping_of(node)->code.start < mapping_of(other)->code.start;
}

static __always_inline int compare_range(void *key, struct latch_tree_node *node)
{
	const struct sfu_code *range = key, *code = &mapping_of(node)->code;

	if (range->end <= READ_ONCE(code->start))
		return -1;
	return range->start >= READ_ONCE(code->end);
}

static const struct latch_tree_ops tree_ops = { .less = starts_lower, .comp = compare_range };

static __always_inline struct sfu_mapping *find(const struct sfu_mapping_list *list,
						unsigned long start, unsigned long end)
{
	struct sfu_code range = { .start = start, .end = end };
	struct latch_tree_node *node;

	node = latch_tree_find(&range, (struct latch_tree_root *)&list->tree, &tree_ops);
	return node ? mapping_of(node) : NULL;
}

const struct sfu_code *sfu_mappings_find(const struct sfu_mapping_list *list, unsigned long start,
					 unsigned long end)
{
	const struct sfu_mapping *mapping = find(list, start, end);

	return mapping ? &mapping->code : NULL;
}

struct closing_in {
	unsigned long address;
	unsigned long start;
	unsigned long end;
};

/* A search passes both neighbours of a gap. One that starts again can only leave it too narrow. */
static __always_inline int close_in(void *key, struct latch_tree_node *node)
{
	const struct sfu_code *code = &mapping_of(node)->code;
	unsigned long start = READ_ONCE(code->start), end = READ_ONCE(code->end);
	struct closing_in *range = key;

	if (range->address < start) {
		range->end = min_t(unsigned long, range->end, start);
		return -1;
	}
	if (range->address >= end) {
		range->start = max_t(unsigned long, range->start, end);
		return 1;
	}
	range->start = max_t(unsigned long, range->start, start);
	range->end = min_t(unsigned long, range->end, end);
	return 0;
}

void sfu_mappings_around(const struct sfu_mapping_list *list, unsigned long address,
			 struct sfu_code *code)
{
	static const struct latch_tree_ops ops = { .comp = close_in };
	struct closing_in range = { .address = address, .end = ULONG_MAX };
	struct latch_tree_node *node;

	node = latch_tree_find(&range, (struct latch_tree_root *)&list->tree, &ops);
	code->start = range.start;
	code->end = range.end;
	code->bias = node ? mapping_of(node)->code.bias : 0;
	code->file = node ? mapping_of(node)->code.file : NULL;
}

unsigned long sfu_mappings_agree_until(const struct sfu_mapping_list *list,
				       const struct sfu_code *code)
{
	const struct sfu_code *listed;
	unsigned long at;

	for (at = code->start; list && at < code->end; at = min_t(unsigned long, listed->end, code->end)) {
		listed = sfu_mappings_at(list, at);
		if (!listed || listed->file != code->file ||
		    ((listed->bias ^ code->bias) & ~SFU_BIAS_DIFFERS))
			break;
	}
	return at;
}

static bool insert(struct sfu_mapping_list *list, const struct sfu_code *code, gfp_t gfp)
{
	struct sfu_mapping *mapping;

	if (list->count >= UNCHARGED_MAPPINGS)
		gfp |= __GFP_ACCOUNT | __GFP_NORETRY;
	mapping = kmalloc(sizeof(*mapping), gfp | __GFP_NOWARN);
	if (!mapping)
		return false;
	mapping->code = *code;
	sfu_file_get(code->file);
	list_add_tail(&mapping->in_turn, &list->in_turn);
	list->count++;
	sfu_latch_insert(&mapping->node, &list->tree, &tree_ops);
	return true;
}

/* A sample can still be reading the mapping. Its file too is freed only by RCU. */
static void erase(struct sfu_mapping_list *list, struct sfu_mapping *mapping)
{
	latch_tree_erase(&mapping->node, &list->tree, &tree_ops);
	list_del(&mapping->in_turn);
	list->count--;
	sfu_file_put(mapping->code.file);
	kfree_rcu(mapping, rcu);
}

/* Other threads are running in what remains, so that is never out of the tree. */
static bool cut_out(struct sfu_mapping_list *list, struct sfu_mapping *mapping, unsigned long start,
		    unsigned long end, gfp_t gfp)
{
	struct sfu_code upper = mapping->code;
	bool complete = true;

	if (mapping->code.start < start) {
		upper.start = end;
		if (upper.start < upper.end)
			complete = insert(list, &upper, gfp);
		WRITE_ONCE(mapping->code.end, start);
	} else if (mapping->code.end > end) {
		WRITE_ONCE(mapping->code.start, end);
	} else {
		erase(list, mapping);
	}
	return complete;
}

bool sfu_mappings_set(struct sfu_mapping_list *list, const struct sfu_code *code, gfp_t gfp)
{
	struct sfu_mapping *old;
	bool complete = true;

	while ((old = find(list, code->start, code->end)))
		complete &= cut_out(list, old, code->start, code->end, gfp);
	return (!code->file || insert(list, code, gfp)) && complete;
}

const struct sfu_code *sfu_mappings_next_in_turn(struct sfu_mapping_list *list)
{
	struct sfu_mapping *mapping = list_first_entry(&list->in_turn, struct sfu_mapping, in_turn);

	list_move_tail(&mapping->in_turn, &list->in_turn);
	return &mapping->code;
}

struct sfu_mapping_list *sfu_mappings_copy(const struct sfu_mapping_list *original, gfp_t gfp)
{
	struct sfu_mapping_list *list = kzalloc(sizeof(*list), gfp | __GFP_NOWARN);
	const struct sfu_mapping *mapping;

	if (!list)
		return NULL;
	INIT_LIST_HEAD(&list->in_turn);
	refcount_set(&list->refs, 1);
	if (!original)
		return list;
	list_for_each_entry(mapping, &original->in_turn, in_turn) {
		if (!insert(list, &mapping->code, gfp)) {
			sfu_mappings_put(list);
			return NULL;
		}
	}
	return list;
}

void sfu_mappings_put(struct sfu_mapping_list *list)
{
	struct sfu_mapping *mapping, *next;

	if (!list || !refcount_dec_and_test(&list->refs))
		return;
	list_for_each_entry_safe(mapping, next, &list->in_turn, in_turn) {
		sfu_file_put(mapping->code.file);
		kfree(mapping);
	}
	kfree(list);
}
