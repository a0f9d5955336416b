/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ELF files that a process has mapped as code, kept so that a sample need touch
 * no VMA, open file or inode. munmap has no hook, so a list can also have mappings
 * that are gone. They mislead nobody, since new code at an address replaces them.
 *
 * A sample can search a list at any moment, even in an NMI that has interrupted a
 * change to it. That is what the kernel's latch tree is for.
 */
#ifndef SFU_MAPPINGS_H
#define SFU_MAPPINGS_H

#include <linux/list.h>
#include <linux/rbtree_latch.h>
#include <linux/refcount.h>

struct sfu_file;

/*
 * Code that may differ from its file has this added to its bias. No table reaches that
 * far, so it finds no rule, and a sample needs no test.
 */
#define SFU_BIAS_DIFFERS (1ULL << 63)

/* Code from a file: address + @bias is the offset in that file. */
struct sfu_code {
	unsigned long start;
	unsigned long end;
	u64 bias;
	struct sfu_file *file;
};

/* Its list owns it. It has a reference to its file, and its range can only shrink. */
struct sfu_mapping {
	struct latch_tree_node node;
	struct sfu_code code;
	union {
		struct list_head in_turn;
		struct rcu_head rcu;
	};
};

/* Each space that uses it has a reference. A fork shares it, and it cannot change while shared. */
struct sfu_mapping_list {
	struct latch_tree_root tree;
	struct list_head in_turn;	/* all mappings, in no order of address */
	refcount_t refs;
	u32 count;
};

/* A new list with the mappings of @original, which can be NULL. Gives NULL if it finds no memory. */
struct sfu_mapping_list *sfu_mappings_copy(const struct sfu_mapping_list *original, gfp_t gfp);
/* Accepts NULL. No sample may still be using the caller's reference. */
void sfu_mappings_put(struct sfu_mapping_list *list);

/* Any mapping that overlaps [@start, @end), or NULL. Under RCU or as the writer, in any context. */
const struct sfu_code *sfu_mappings_find(const struct sfu_mapping_list *list, unsigned long start,
					 unsigned long end);

static inline const struct sfu_code *sfu_mappings_at(const struct sfu_mapping_list *list,
						     unsigned long address)
{
	return sfu_mappings_find(list, address, address + 1);
}

/* Copies the mapping that holds @address. If none does, @code is the gap that does, with no file. */
void sfu_mappings_around(const struct sfu_mapping_list *list, unsigned long address,
			 struct sfu_code *code);

/*
 * For the writer. How far from its start @code is listed as the same part of the same
 * file, whether or not it differs from that. It is at most the end of @code.
 */
unsigned long sfu_mappings_agree_until(const struct sfu_mapping_list *list,
				       const struct sfu_code *code);

/*
 * Replaces all in the range of @code, with nothing if its file is NULL. If it finds
 * no memory it returns false, and the list lacks mappings but has no wrong one.
 */
bool sfu_mappings_set(struct sfu_mapping_list *list, const struct sfu_code *code, gfp_t gfp);

/* Gives each mapping in turn, round and round. The list must not be empty. */
const struct sfu_code *sfu_mappings_next_in_turn(struct sfu_mapping_list *list);

#endif /* SFU_MAPPINGS_H */
