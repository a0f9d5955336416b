/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cache of objects: one for each version of each ELF file that has been
 * mapped, with its table if it has one. An object that nothing uses stays
 * until a limit needs its memory.
 */
#ifndef SFU_OBJECT_H
#define SFU_OBJECT_H

#include <linux/atomic.h>
#include <linux/rbtree_types.h>
#include <linux/rcupdate.h>

#include <sframe/uapi.h>

#include "core/table.h"
#include "origin.h"

enum sfu_request_state {
	SFU_NOT_ASKED,
	SFU_ASKED,
	SFU_ANSWERED,
	SFU_ASK_FAILED,
};

struct sfu_object {
	/* All that a sample reads. */
	struct sframe_table __rcu *table;
	u64 __percpu *incomplete;

	/* Rises from zero only under the cache's lock, so eviction cannot race with it. */
	atomic_t users ____cacheline_aligned;

	/* Constant */
	struct sfu_identity identity;
	bool fresh;			/* never shared; see sfu_origin_is_fresh() */
	u32 id;
	kuid_t creator;

	/* Under the cache's lock */
	struct hlist_node by_identity;	/* unhashed if it is fresh */
	kuid_t owner;			/* whose limit can evict it; constant while unused */
	bool loaded;			/* @refusal is final */
	bool supplied;
	struct sframe_refusal refusal;
	enum sframe_error supply_error;
	u32 own_bad_functions;
	u64 incomplete_before;		/* the sum of @incomplete when @table was set */
	struct sframe_code code;	/* constant once its abi is set */

	/* Under unused.c's lock, and linked only while it has no user */
	struct list_head by_age;
	struct rb_node by_owner;

	/* Under request.c's lock */
	enum sfu_request_state request;
	unsigned int asked_daemon;

	struct rcu_head rcu;
	char path[];
};

void sfu_object_init(void);
void sfu_object_exit(void);

/* These two return a reference, or NULL. Creating returns a rival's object if it lost a race. */
struct sfu_object *sfu_object_find(const struct sfu_identity *identity);
struct sfu_object *sfu_object_create(const struct sfu_identity *identity, bool fresh,
				     const char *path, kuid_t uid);

static inline void sfu_object_get(struct sfu_object *object)
{
	atomic_inc(&object->users);
}

/* Does not sleep. */
void sfu_object_put(struct sfu_object *object);

/* The file's executable segments, or NULL if it is not a program for this machine. */
static inline const struct sframe_code *sfu_object_code(const struct sfu_object *object)
{
	/* Pairs with the release in sfu_object_set_own(). */
	return smp_load_acquire(&object->code.abi) ? &object->code : NULL;
}

/* Both take over @table, which may be NULL, and which is charged to @uid. */
void sfu_object_set_own(struct sfu_object *object, const struct sframe_code *code,
			struct sframe_table *table, const struct sframe_refusal *refusal, kuid_t uid);
void sfu_object_set_supplied(struct sfu_object *object, struct sframe_table *table,
			     enum sframe_error error, kuid_t uid);

/* Whether a process uses another object for the same inode. */
bool sfu_object_has_rival(const struct sfu_object *object);

/* A block within the limits, evicting unused objects to make room. */
void *sfu_cache_alloc(kuid_t uid, size_t size, enum sframe_error *error);

extern atomic_long_t sfu_replaced_tables;

/* Changes whenever a rule that was looked up earlier may have become wrong. */
static inline unsigned long sfu_table_epoch(void)
{
	return atomic_long_read_acquire(&sfu_replaced_tables);
}

int sfu_object_info(u64 first_id, struct sframe_file_info *info);
void sfu_object_status(struct sframe_status *status);

#endif /* SFU_OBJECT_H */
