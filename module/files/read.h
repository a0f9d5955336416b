/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a file from its page cache, as a page fault does. A read(2) would raise
 * fsnotify events, wait for fanotify's permission and change atime.
 */
#ifndef SFU_READ_H
#define SFU_READ_H

#include <linux/fs.h>
#include <linux/uio.h>

#include <sframe/codes.h>

#include "files/hold.h"
#include "files/identity.h"

/* Where one version of a file is read from: the first of the three ways that is set. */
struct sfu_source {
	const struct sfu_identity *identity;
	const void *image;		/* the kernel's copy of the vDSO */
	struct file *open_file;		/* for the task that has just mapped it */
	struct sfu_hold *hold;		/* for everyone else */
	const struct cred *reader;	/* if set, a server must allow it to read the file */
};

/* False if the file cannot be read without leaving a trace. */
bool sfu_read_is_possible(const struct file *open_file);

/* In a worker this can wait for the file system. */
void sfu_put_open_file(struct file *open_file);

/* The rest can wait for a file system for ever, so the caller holds no lock. */

/* False if the file has a server that does not let the current task read it. */
bool sfu_read_is_allowed(struct file *open_file);

/* Fills all of @to, or says why not. It fails if the file is another version by the end. */
enum sframe_error sfu_read(const struct sfu_source *source, u64 offset, struct iov_iter *to);

/* Brings the first page into the page cache, if it can. Takes over the reference. */
void sfu_read_first_page(struct file *open_file);

/* Gives the source's inode or an error pointer, as sfu_hold_lock() does. Not for an image. */
struct inode *sfu_source_lock(const struct sfu_source *source);
void sfu_source_unlock(const struct sfu_source *source, struct inode *inode);

#endif /* SFU_READ_H */
