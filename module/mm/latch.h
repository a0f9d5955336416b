/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds a node to a latch tree. The kernel's latch_tree_insert() uses
 * rcu_assign_pointer() on a link that is not marked __rcu, which sparse refuses.
 */
#ifndef SFU_LATCH_H
#define SFU_LATCH_H

#include <linux/rbtree_latch.h>

static __always_inline void sfu_latch_insert(struct latch_tree_node *added,
					     struct latch_tree_root *root,
					     const struct latch_tree_ops *ops)
{
	struct rb_node **link, *above, *unseen;
	unsigned int copy;

	for (copy = 0; copy < ARRAY_SIZE(root->tree); copy++) {
		/* This sends searches to the other copy of the tree. */
		raw_write_seqcount_latch(&root->seq);
		above = NULL;
		for (link = &root->tree[copy].rb_node; *link;) {
			above = *link;
			link = ops->less(added, container_of(above - copy, struct latch_tree_node, node[0])) ?
				       &above->rb_left : &above->rb_right;
		}
		rb_link_node(&added->node[copy], above, &unseen);
		/* A search that is still in this copy must find the node complete. */
		smp_store_release(link, unseen);
		rb_insert_color(unseen, &root->tree[copy]);
	}
}

#endif /* SFU_LATCH_H */
