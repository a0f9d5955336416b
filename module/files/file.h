/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The known files: one for each version of each ELF file that has been mapped,
 * with its table if it has one. A file that nothing uses stays until its memory
 * is needed, or until nothing can find it again.
 */
#ifndef SFU_FILE_H
#define SFU_FILE_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/rcupdate.h>

#include <sframe/uapi.h>

#include "core/table.h"
#include "files/alloc.h"
#include "files/ask.h"
#include "files/origin.h"
#include "files/turn.h"
#include "files/usage.h"
#include "files/watch.h"

/* What a file can be blamed for. See struct sframe_file_info. */
enum sfu_blame {
	SFU_INCOMPLETE,
	SFU_GUESSED,
	SFU_JIT_INCOMPLETE,
	SFU_JIT_GUESSED,
	SFU_NR_BLAMES
};

/* How an attempt to get a table went. */
struct sfu_attempt {
	struct sframe_table *table;	/* or NULL */
	struct sframe_refusal refusal;
	kuid_t uid;			/* who is charged */
	size_t needs;			/* if a limit refused it: at least so much memory */
	u64 max_file_bytes;		/* the limit that it had */
};

struct sfu_loan;

/* Only file.c writes to it, but for the last part. Others can read the constant fields. */
struct sfu_file {
	/* All that an exact sample touches. What is often written is aligned away from it. */
	struct sframe_table __rcu *table;
	u32 id;				/* constant; not 0 */

	/* Not for each CPU, which on a large machine would outweigh most tables. */
	atomic64_t blames[SFU_NR_BLAMES] ____cacheline_aligned;
	struct sfu_usage usage;

	/* Constant */
	struct sfu_identity identity;	/* but for the times of one that is kept */
	bool fresh;			/* never shared; see sfu_origin_is_fresh() */
	kuid_t creator;

	/* Under files_lock */
	struct hlist_node by_identity;	/* unhashed if it is doomed */
	struct hlist_node by_timeless;	/* hashed if it is kept with a digest */
	u64 code_digest;
	struct sfu_watch watch;
	bool loaded;			/* @refusal is final */
	bool supplied;
	struct sframe_refusal refusal;
	enum sframe_error supply_error;
	size_t own_needs;		/* see struct sfu_attempt */
	size_t supply_needs;
	u64 too_large_for;		/* the max_file_bytes that refused its own table */
	u32 own_bad_functions;
	u64 incomplete_before;		/* what @blames were when @table was set */
	u64 guessed_before;
	struct sframe_code code;	/* constant once its abi is set */

	struct rcu_head rcu;

	struct sfu_turn turn;
	struct sfu_ask ask;		/* changed under request_lock */
	struct sfu_loan *loan;		/* the same; that of the request which @ask waits for */
	char path[];
};

void sfu_file_init(void);
void sfu_file_exit(void);

/*
 * These return a reference, or NULL. If two tasks create one identity, both get the
 * first's. They doom the earlier version of @inode, which is NULL for the vDSO.
 */
struct sfu_file *sfu_file_find(const struct sfu_identity *identity, const struct inode *inode);
struct sfu_file *sfu_file_create(const struct sfu_identity *identity, const struct inode *inode,
				 bool fresh, const char *path, kuid_t uid);
/* A kept file that differs from @identity at most in its times, and the digest of its code. */
struct sfu_file *sfu_file_find_kept(const struct sfu_identity *identity, const struct inode *inode,
				    u64 *digest);

/* If it has a supplied table, shields that from memory pressure. @digest may be NULL. */
void sfu_file_keep(struct sfu_file *file, const u64 *digest);
/* For a kept file whose code has turned out to be the same. */
void sfu_file_set_times(struct sfu_file *file, const struct sfu_identity *identity);
/* Whether @inode has been seen as fresh with this very identity. */
bool sfu_file_was_fresh(const struct sfu_identity *identity, const struct inode *inode);

static inline void sfu_file_get(struct sfu_file *file)
{
	sfu_usage_get(&file->usage);
}

/* Does not sleep. */
static inline void sfu_file_put(struct sfu_file *file)
{
	sfu_usage_put(&file->usage);
}

/* Under RCU, in any context. */
static inline const struct sframe_table *sfu_file_table(const struct sfu_file *file)
{
	return rcu_dereference_check(file->table, rcu_read_lock_sched_held());
}

static inline bool sfu_file_has_table(const struct sfu_file *file)
{
	return rcu_access_pointer(file->table);
}

/* Counts one walk. Any context. */
static inline void sfu_file_blame(struct sfu_file *file, enum sfu_blame blame)
{
	atomic64_inc(&file->blames[blame]);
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

/* Both take over the attempt's table. */
void sfu_file_set_own(struct sfu_file *file, const struct sframe_code *code,
		      const struct sfu_attempt *attempt);
void sfu_file_set_supplied(struct sfu_file *file, const struct sfu_attempt *attempt);
void sfu_file_set_supply_error(struct sfu_file *file, enum sframe_error error);
/* For a file that has no record, since it cannot be read. */
void sfu_file_count_given_up(void);

/* Whether the limit that refused the last attempt would refuse @uid too. */
bool sfu_file_own_is_hopeless(const struct sfu_file *file, kuid_t uid);
bool sfu_file_supply_is_hopeless(const struct sfu_file *file, kuid_t uid);

/* Whether a walk has lacked one of its rules. */
bool sfu_file_is_blamed(const struct sfu_file *file);

/* Whether another version of the same inode is in use. */
bool sfu_file_other_version_in_use(const struct sfu_file *file);

/* The allocator's evictor. */
size_t sfu_file_evict(kuid_t uid, enum sfu_shortage shortage);

/* Fills in what a request says about its file. */
void sfu_file_describe_request(const struct sfu_file *file, struct sframe_request *request);
int sfu_file_info(u64 first_id, struct sframe_file_info *info);
void sfu_file_status(struct sframe_status *status);

#endif /* SFU_FILE_H */
