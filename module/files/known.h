/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Owns the known files: finds them, makes them and frees them. A file that nothing
 * uses stays until its memory is needed, or until nothing can find it again.
 */
#ifndef SFU_KNOWN_H
#define SFU_KNOWN_H

#include "files/file.h"

void sfu_known_init(void);
void sfu_known_exit(void);

/* These do not sleep. The first needs another reference or sfu_files_lock, and the others nothing. */
static inline struct sfu_file *sfu_file_get(struct sfu_file *file)
{
	sfu_usage_try_get(&file->usage);
	return file;
}

void sfu_file_put(struct sfu_file *file);
/* A reference to the file that was last seen through @inode, if that has @identity, or NULL. */
struct sfu_file *sfu_known_peek(const struct inode *inode, const struct sfu_identity *identity);
/* From the hook. */
void sfu_known_inode_ends(const struct inode *inode);

/* Frees unused files for a system that is short of memory. Returns about how many bytes. */
size_t sfu_known_reclaim(size_t bytes);

/* The rest need sfu_files_lock. */

/*
 * Both give a reference or NULL, and doom the earlier version of @inode. That is
 * NULL for the vDSO, which has an @image instead.
 */
struct sfu_file *sfu_known_find(const struct inode *inode, const struct sfu_identity *identity);
struct sfu_file *sfu_known_create(const struct inode *inode, const struct sfu_identity *identity,
				  const void *image, const char *path, kuid_t uid);

/* The file with the lowest id that is at least @id, or NULL. It lasts while the lock is held. */
struct sfu_file *sfu_known_from(u64 id);

/* As sfu_budget_charge(), but at a limit it evicts unused files if that makes room. */
enum sframe_error sfu_known_charge(kuid_t uid, size_t bytes);

void sfu_known_status(struct sframe_status *status);

#endif /* SFU_KNOWN_H */
