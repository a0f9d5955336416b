/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The known files: one for each version of each ELF file that has been mapped,
 * with its table if it has one. A file that nothing uses stays until a limit
 * needs its memory.
 */
#ifndef SFU_FILE_H
#define SFU_FILE_H

#include <linux/percpu.h>
#include <linux/rcupdate.h>

#include <sframe/uapi.h>

#include "core/table.h"
#include "files/ask.h"
#include "files/origin.h"
#include "files/usage.h"

/* What a file can be blamed for. See struct sframe_file_info. */
enum sfu_blame {
	SFU_INCOMPLETE,
	SFU_GUESSED,
	SFU_JIT_INCOMPLETE,
	SFU_JIT_GUESSED,
	SFU_NR_BLAMES
};

struct sfu_blames {
	u64 walks[SFU_NR_BLAMES];
};

/* Only file.c writes to it. Others can read the constant fields. */
struct sfu_file {
	/* All that a sample reads. Each exec writes @usage, so that is aligned away from these. */
	struct sframe_table __rcu *table;
	struct sfu_blames __percpu *blames;

	struct sfu_usage usage ____cacheline_aligned;

	/* Constant */
	struct sfu_identity identity;
	bool fresh;			/* never shared; see sfu_origin_is_fresh() */
	u32 id;				/* not 0 */
	kuid_t creator;

	/* Under files_lock */
	struct hlist_node by_identity;	/* unhashed if it is fresh */
	bool loaded;			/* @refusal is final */
	bool supplied;
	struct sframe_refusal refusal;
	enum sframe_error supply_error;
	u32 own_bad_functions;
	u64 incomplete_before;		/* sums of @blames when @table was set */
	u64 guessed_before;
	struct sframe_code code;	/* constant once its abi is set */

	struct sfu_ask ask;		/* changed under request_lock */
	struct rcu_head rcu;
	char path[];
};

void sfu_file_init(void);
void sfu_file_exit(void);

/* These return a reference, or NULL. If two tasks create one identity, both get the first's. */
struct sfu_file *sfu_file_find(const struct sfu_identity *identity);
struct sfu_file *sfu_file_create(const struct sfu_identity *identity, bool fresh, const char *path,
				 kuid_t uid);

static inline void sfu_file_get(struct sfu_file *file)
{
	sfu_usage_get(&file->usage);
}

/* Does not sleep. */
static inline void sfu_file_put(struct sfu_file *file)
{
	sfu_usage_put(&file->usage);
}

/* Under rcu_read_lock(), in any context. */
static inline const struct sframe_table *sfu_file_table(const struct sfu_file *file)
{
	return rcu_dereference(file->table);
}

static inline bool sfu_file_has_table(const struct sfu_file *file)
{
	return rcu_access_pointer(file->table);
}

/* Counts one walk. Any context. */
static inline void sfu_file_blame(const struct sfu_file *file, enum sfu_blame blame)
{
	this_cpu_inc(file->blames->walks[blame]);
}

/* Whether loading its own table again would give the same result. */
static inline bool sfu_file_is_loaded(const struct sfu_file *file)
{
	/* Pairs with the release in sfu_file_set_own(). */
	return smp_load_acquire(&file->loaded);
}

/* The file's executable segments, or NULL if it is not a program for this machine. */
static inline const struct sframe_code *sfu_file_code(const struct sfu_file *file)
{
	/* Pairs with the release in sfu_file_set_own(). */
	return smp_load_acquire(&file->code.abi) ? &file->code : NULL;
}

/* Both take over @table, which may be NULL, and which is charged to @uid. */
void sfu_file_set_own(struct sfu_file *file, const struct sframe_code *code,
		      struct sframe_table *table, const struct sframe_refusal *refusal, kuid_t uid);
void sfu_file_set_supplied(struct sfu_file *file, struct sframe_table *table,
			   enum sframe_error error, kuid_t uid);

/* Whether another version of the same inode is in use. */
bool sfu_file_other_version_in_use(const struct sfu_file *file);

/* Evicts the file that has been unused longest, with @own_only among @uid's. False if none is. */
bool sfu_file_evict(kuid_t uid, bool own_only);

extern atomic_long_t sfu_replaced_tables;

/* Changes whenever a rule that was looked up earlier may have become wrong. */
static inline unsigned long sfu_table_epoch(void)
{
	return atomic_long_read_acquire(&sfu_replaced_tables);
}

/* Fills in what a request says about its file. */
void sfu_file_describe_request(const struct sfu_file *file, struct sframe_request *request);
int sfu_file_info(u64 first_id, struct sframe_file_info *info);
void sfu_file_status(struct sframe_status *status);

#endif /* SFU_FILE_H */
