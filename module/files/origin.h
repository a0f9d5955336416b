/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a mapping's code comes from, and how to read and recognise that. */
#ifndef SFU_ORIGIN_H
#define SFU_ORIGIN_H

#include <linux/fs.h>
#include <linux/mm_types.h>

/* An open file, or else the kernel's image of the vDSO. */
struct sfu_origin {
	struct file *open_file;
	const void *image;
	size_t image_size;
};

/*
 * Names one version of a file's contents. It holds no reference, so that umount
 * works, and no inode pointer, so that it outlives the inode cache.
 */
struct sfu_identity {
	u64 backing_id;		/* new for each FUSE mount, whose server chooses all the rest */
	u64 inode;
	u32 device;
	u32 generation;
	loff_t size;
	u64 head_hash;		/* for file systems whose times say little */
	struct timespec64 ctime;
	struct timespec64 mtime;
};

/* The part of an identity that ln, chmod and touch leave as it is. */
#define SFU_TIMELESS_BYTES offsetof(struct sfu_identity, ctime)

static inline const struct inode *sfu_origin_inode(const struct sfu_origin *origin)
{
	return origin->open_file ? file_inode(origin->open_file) : NULL;
}

/* Under the mmap lock. Takes no reference. False if @vma is not code, or must not be read. */
bool sfu_origin_of(const struct vm_area_struct *vma, struct sfu_origin *origin);
/* Whether @vma, code or not, maps a file that may be read. */
bool sfu_origin_is_file(const struct vm_area_struct *vma);
/* Accepts NULL. In a worker it can block for as long as the file system does. */
void sfu_put_open_file(struct file *open_file);

/* Can block for ever, so the caller holds no lock. */
bool sfu_origin_read(const struct sfu_origin *origin, u64 offset, void *buffer, size_t length);

/* Fills in all but head_hash. */
void sfu_origin_identify(const struct sfu_origin *origin, struct sfu_identity *identity);

/* Whether the contents could change now and leave the identity the same. */
bool sfu_origin_is_fresh(const struct sfu_origin *origin);

/* Whether the inode still has those contents, as far as its size and mtime tell. */
bool sfu_identity_is_current(const struct sfu_identity *identity, const struct inode *inode);

/* Whether what has stayed mapped can be taken for @identity without reading it again. */
bool sfu_origin_still_is(const struct sfu_origin *origin, const struct sfu_identity *identity);

#endif /* SFU_ORIGIN_H */
