/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives a file its table: its own when it is mapped, and later perhaps one that
 * user space supplies. A task reads a small table itself and leaves a large one to
 * a worker. Tasks that map one new file each read it, so none waits for another.
 */
#ifndef SFU_LOADER_H
#define SFU_LOADER_H

#include "files/file.h"
#include "files/read.h"

enum sfu_patience {
	SFU_READ_NOTHING,	/* a worker that has only come across the mapping */
	SFU_READ_SMALL,		/* a task that nobody samples */
	SFU_READ_ALL,		/* a task whose first sample needs the table, or the daemon's */
};

/* Whether a new mapping of @file needs sfu_load(). Takes no lock. The vDSO has no @open_file. */
bool sfu_load_is_needed(const struct sfu_file *file, const struct file *open_file);

/*
 * Loads the file's own table, or has a worker do so, and then offers the file to the
 * daemon. Sleeps for as long as the file system does, so hold no lock. False if
 * memory was too short for that.
 */
bool sfu_load(struct sfu_file *file, struct file *open_file, kuid_t uid, enum sfu_patience patience);

/* The contents have changed, with no trace in the identity. The next load reads them anew. */
void sfu_load_forget(struct sfu_file *file);

/* Takes an answer that was made from that @edition of @file, and writes the verdict into it. */
void sfu_load_answer(struct sfu_file *file, u32 edition, struct sframe_answer *answer);

/* How many loads wait for a worker, or are under way in one. */
unsigned int sfu_load_count_jobs(void);
/* Under sfu_files_lock. */
void sfu_load_status(struct sframe_status *status);

#endif /* SFU_LOADER_H */
