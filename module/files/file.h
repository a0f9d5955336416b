/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One version of one ELF file, with its table if it has one. Mappings, loads and
 * the daemon's stand-ins have references to it, and known.c owns it.
 */
#ifndef SFU_FILE_H
#define SFU_FILE_H

#include <linux/atomic.h>
#include <linux/cache.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>

#include <sframe/uapi.h>

#include "core/table.h"
#include "files/hold.h"
#include "files/identity.h"
#include "files/usage.h"
#include "files/watch.h"

struct sfu_inexact {
	atomic64_t guessed;
	atomic64_t cut;
};

/* What came of reading the file's own table. */
struct sfu_own {
	struct sframe_code code;	/* its abi is 0 unless it is a program for this machine */
	struct sframe_refusal refusal;
	size_t needs;			/* if a memory limit refused it: at least so many bytes */
	u64 too_large_for;		/* if max_file_bytes refused it: that value */
};

/* sfu_files_lock guards what is not constant or atomic. The flags are also read without it. */
struct sfu_file {
	/* All that an exact sample touches. What is often written is aligned away from it. */
	struct sframe_table __rcu *table;
	u32 id;				/* constant; not 0 */
	struct sframe_runtime runtime;	/* from the answer; see sfu_file_has_runtime() */

	/* A count for each CPU would outweigh most tables on a large machine. */
	struct sfu_inexact blames[SFRAME_NR_FILE_BLAMES] ____cacheline_aligned;

	/* For known.c */
	struct sfu_identity identity;	/* constant */
	const void *image;		/* constant; set only for the vDSO */
	struct sfu_usage usage;
	struct sfu_watch watch;
	struct hlist_node by_identity;	/* unhashed once the file is doomed */
	struct rcu_head rcu;

	/* For loader.c, which describes these states */
	struct sfu_own own;
	bool loaded;
	bool fresh;
	bool supplied;			/* @table is from user space */
	bool kept;			/* root has asked that the table survive memory pressure */
	u32 last_load;			/* numbers the loads as they begin */
	u32 applied_load;		/* the latest that has ended */
	u32 edition;			/* changes whenever a fresh file is read again */
	struct hlist_head jobs;		/* loads that are left to workers */
	enum sframe_error supply_error;
	u64 digest;			/* from the answer; also read without the lock */

	/* For pending.c */
	struct list_head pending;	/* empty unless it waits for the daemon */
	struct sfu_hold *hold;		/* set while it does */
	bool is_news;			/* the daemon has not been told of its last mapping */
	bool answered;
	kuid_t other_user;		/* the last to map it who is not its owner */

	/* For wait.c */
	u32 waiters;
	bool has_worn_out_wait;		/* so nobody waits for this edition again */

	char path[];			/* constant */
};

/*
 * Guards the files, the indexes of them and the budget. It can be taken under the
 * mmap lock, and is never held across I/O or a copy to or from user space.
 */
extern struct mutex sfu_files_lock;

/* Under RCU, in any context. */
static inline const struct sframe_table *sfu_file_table(const struct sfu_file *file)
{
	return rcu_dereference_check(file->table, rcu_read_lock_sched_held());
}

/*
 * Any context. The rest of @runtime is set before its kind. A file that is overwritten can
 * have it changed under a reader, which a stepper takes as it does any hostile input.
 */
static inline bool sfu_file_has_runtime(const struct sfu_file *file)
{
	return smp_load_acquire(&file->runtime.kind);	/* see set_runtime() */
}

/* Counts one walk. Any context. */
static inline void sfu_file_blame(struct sfu_file *file, enum sframe_blame blame, bool is_guessed)
{
	atomic64_inc(is_guessed ? &file->blames[blame].guessed : &file->blames[blame].cut);
}

/* What the record of a file with this path costs, without a table. */
size_t sfu_file_record_bytes(const char *path);

/* The rest need sfu_files_lock. */

static inline struct sframe_table *sfu_file_locked_table(const struct sfu_file *file)
{
	return rcu_dereference_protected(file->table, lockdep_is_held(&sfu_files_lock));
}

static inline bool sfu_file_is_doomed(const struct sfu_file *file)
{
	return hlist_unhashed(&file->by_identity);
}

/* Whether it waits for the daemon, or for a worker that will then offer it to the daemon. */
static inline bool sfu_file_is_pending(const struct sfu_file *file)
{
	return !list_empty(&file->pending) || !hlist_empty(&file->jobs);
}

/* @table is NULL, or a block that @payer has been charged for. @payer then owns the file. */
void sfu_file_set_table(struct sfu_file *file, struct sframe_table *table, kuid_t payer);
/* Moves the file's charge to root, and spares it under memory pressure. */
void sfu_file_keep(struct sfu_file *file);
/* After a change to whether it is doomed, kept or pending. */
void sfu_file_update_worth(struct sfu_file *file);

/* For a file that is being freed. */
void sfu_file_free_table(struct sfu_file *file);

u64 sfu_file_count_tables(void);
void sfu_file_describe(const struct sfu_file *file, struct sframe_file_info *info);

#endif /* SFU_FILE_H */
