// SPDX-License-Identifier: GPL-2.0-or-later
#include "shim_lists.h"

void list_add_tail(struct list_head *link, struct list_head *ring)
{
	*link = (struct list_head){ .next = ring, .previous = ring->previous };
	ring->previous->next = link;
	ring->previous = link;
}

void list_del_init(struct list_head *link)
{
	link->previous->next = link->next;
	link->next->previous = link->previous;
	INIT_LIST_HEAD(link);
}

void rb_add(struct list_head *link, struct list_head *ring,
	    bool (*less)(struct list_head *link, const struct list_head *other))
{
	struct list_head *at;

	if (!ring->next)
		INIT_LIST_HEAD(ring);
	for (at = ring->next; at != ring && !less(link, at);)
		at = at->next;
	list_add_tail(link, at);
}

struct list_head *rb_find_first(const void *key, const struct list_head *ring,
				int (*compare)(const void *key, const struct list_head *link))
{
	struct list_head *at;

	for (at = ring->next; at && at != ring; at = at->next) {
		if (!compare(key, at))
			return at;
	}
	return NULL;
}

void latch_tree_insert(struct list_head *link, struct latch_tree_root *root,
		       const struct latch_tree_ops *ops)
{
	struct list_head *at;

	if (!root->ring.next)
		INIT_LIST_HEAD(&root->ring);
	for (at = root->ring.next; at != &root->ring && !ops->less(link, at);)
		at = at->next;
	list_add_tail(link, at);
}

struct list_head *latch_tree_find(void *key, struct latch_tree_root *root,
				  const struct latch_tree_ops *ops)
{
	struct list_head *first = root->ring.next, *end = &root->ring, *middle, *ahead;

	while (first && first != end) {
		int order;

		for (middle = first, ahead = first->next; ahead != end && ahead->next != end;) {
			middle = middle->next;
			ahead = ahead->next->next;
		}
		order = ops->comp(key, middle);
		if (!order)
			return middle;
		if (order < 0)
			end = middle;
		else
			first = middle->next;
	}
	return NULL;
}

void llist_add(struct llist_node *link, struct llist_node *head)
{
	link->next = head->next;
	head->next = link;
}

struct llist_node *llist_del_all(struct llist_node *head)
{
	struct llist_node *first = head->next;

	head->next = NULL;
	return first;
}

struct llist_node *llist_reverse_order(struct llist_node *first)
{
	struct llist_node reversed = {}, *later;

	for (; first; first = later) {
		later = first->next;
		llist_add(first, &reversed);
	}
	return reversed.next;
}
