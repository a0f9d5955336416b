/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's containers, as far as the module uses them. Each is a ring of one kind of link. */
#ifndef SFU_SHIM_LISTS_H
#define SFU_SHIM_LISTS_H

#include "core/base.h"

struct list_head {
	struct list_head *next;
	struct list_head *previous;
};

#define hlist_node	list_head
#define rb_node		list_head
#define rb_root		list_head
#define latch_tree_node	list_head

struct latch_tree_root {
	struct list_head ring;		/* sorted; it starts zeroed */
};

struct llist_node {
	struct llist_node *next;
};

#ifndef __cplusplus

#define container_of(p, type, member)	((type *)((char *)(p) - offsetof(type, member)))
#define shim_entry(link, item, member)	container_of(link, __typeof__(*(item)), member)

void list_add_tail(struct list_head *link, struct list_head *ring);
void list_del_init(struct list_head *link);

#define LIST_HEAD_INIT(ring)		{ &(ring), &(ring) }
#define INIT_LIST_HEAD(ring)		((ring)->next = (ring)->previous = (ring))
#define list_empty(ring)		((ring)->next == (ring))
#define list_del			list_del_init
#define list_move_tail(link, ring)	(list_del_init(link), list_add_tail(link, ring))
#define list_first_entry(ring, type, member)	container_of((ring)->next, type, member)
#define list_for_each_entry(item, ring, member)						\
	for (const struct list_head *at = (ring)->next, *later;				\
	     at != (ring) && (later = at->next) && ((item) = shim_entry(at, item, member));	\
	     at = later)
#define list_for_each_entry_safe(item, spare, ring, member)	\
	list_for_each_entry(item, ((void)&(spare), (ring)), member)

#define DEFINE_HASHTABLE(name, ...)	struct list_head name = LIST_HEAD_INIT(name)
#define hash_add(table, link, ...)	list_add_tail(link, &(table))
#define hash_del			list_del_init
#define hash_for_each_possible(table, item, member, ...)	list_for_each_entry(item, &(table), member)

#define RB_ROOT				{}
#define rb_erase(link, ...)		list_del_init(link)
#define rb_entry_safe(link, type, member)	((link) ? container_of(link, type, member) : NULL)
void rb_add(struct list_head *link, struct list_head *ring,
	    bool (*less)(struct list_head *link, const struct list_head *other));
struct list_head *rb_find_first(const void *key, const struct list_head *ring,
				int (*compare)(const void *key, const struct list_head *link));

struct latch_tree_ops {
	bool (*less)(struct list_head *link, struct list_head *other);
	int (*comp)(void *key, struct list_head *link);
};

#define latch_tree_erase(link, ...)	list_del_init(link)
void latch_tree_insert(struct list_head *link, struct latch_tree_root *root,
		       const struct latch_tree_ops *ops);
/* It bisects, as a tree does, so that it is misled by links that are out of order. */
struct list_head *latch_tree_find(void *key, struct latch_tree_root *root,
				  const struct latch_tree_ops *ops);

void llist_add(struct llist_node *link, struct llist_node *head);
struct llist_node *llist_del_all(struct llist_node *head);
struct llist_node *llist_reverse_order(struct llist_node *first);

#define LLIST_HEAD(name)	struct llist_node name
#define llist_for_each_entry_safe(item, spare, first, member)	\
	for (struct llist_node *at = ((void)&(spare), (first));	\
	     at && ((item) = shim_entry(at, item, member)); at = at->next)

#endif /* !__cplusplus */

#endif /* SFU_SHIM_LISTS_H */
