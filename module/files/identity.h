/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tells one version of a file's contents from every other. */
#ifndef SFU_IDENTITY_H
#define SFU_IDENTITY_H

#include <linux/fs.h>

/* It has no pointer to the inode, so that a table outlives the kernel's cache of inodes. */
struct sfu_identity {
	u64 backing_id;		/* new for each FUSE mount, whose server chooses all the rest */
	u64 inode;
	u32 device;
	u32 generation;
	loff_t size;
	u64 head_hash;		/* tmpfs and FUSE can change a file and leave its times alone */
	struct timespec64 mtime;
	struct timespec64 ctime;
};

/*
 * Does not sleep. Returns -ENOEXEC if it is not an ELF file, or -EAGAIN if its
 * first page is not in the page cache.
 */
int sfu_identify(struct inode *inode, struct sfu_identity *identity);

/* Whether the inode still has those contents, as far as its size and mtime tell. */
bool sfu_identity_is_current(const struct sfu_identity *identity, const struct inode *inode);

/*
 * A file is fresh while its contents can change and leave its identity the same:
 * until the clock has passed its ctime, and while it is mapped shared and writable.
 */
bool sfu_is_fresh(struct inode *inode);
unsigned long sfu_jiffies_until_ctime_is_past(struct inode *inode);

#endif /* SFU_IDENTITY_H */
