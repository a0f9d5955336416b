/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds a node to a latch tree. The kernel's latch_tree_insert() uses
 * rcu_assign_pointer() on a link that is not marked __rcu, which sparse refuses.
 */
#ifndef SFU_LATCH_H
#define SFU_LATCH_H

#include <linux/rbtree_latch.h>

/* Sends searches to the other copy of the tree. They read the count with no lock, by design. */
static __always_inline void sfu_latch_switch(struct latch_tree_root *root)
{
	seqcount_t *count = &root->seq.seqcount;

	smp_wmb();	/* the copy that searches go to is complete */
	WRITE_ONCE(count->sequence, count->sequence + 1);
	smp_wmb();	/* a search that sees a change to the other also sees this, and repeats */
}

static __always_inline void sfu_latch_insert(struct latch_tree_node *added,
					     struct latch_tree_root *root,
					     const struct latch_tree_ops *ops)
{
	struct rb_node **link, *above, *unseen;
	unsigned int copy;

	for (copy = 0; copy < ARRAY_SIZE(root->tree); copy++) {
		sfu_latch_switch(root);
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
