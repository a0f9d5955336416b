// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/backing-dev-defs.h>
#include <linux/cred.h>
#include <linux/uio.h>

#include "arch.h"
#include "origin.h"

/* Reading a device can have effects, and sysfs shows some as regular files. */
static bool is_plain_file(const struct vm_area_struct *vma)
{
	const struct file *file = vma->vm_file;
	const struct inode *inode = file_inode(file);

	/* A private inode is shared anonymous memory, as from /dev/zero. */
	return S_ISREG(inode->i_mode) && !IS_PRIVATE(inode) && file->f_op->read_iter &&
	       !(vma->vm_flags & (VM_IO | VM_PFNMAP));
}

bool sfu_origin_of(const struct vm_area_struct *vma, struct sfu_origin *origin)
{
	if (!(vma->vm_flags & VM_EXEC))
		return false;
	*origin = (struct sfu_origin){ .file = vma->vm_file };
	if (origin->file)
		return is_plain_file(vma);
	origin->image = sfu_arch_vdso(vma, &origin->image_size);
	return origin->image;
}

/* Unlike kernel_read(), this can leave out O_DIRECT, and it adds nothing to the task's rchar. */
static bool read_file(struct file *file, u64 offset, void *buffer, size_t length)
{
	struct kvec vec = { .iov_base = buffer, .iov_len = length };
	const struct cred *saved;
	struct iov_iter iter;
	struct kiocb kiocb;

	init_sync_kiocb(&kiocb, file);
	kiocb.ki_flags &= ~IOCB_DIRECT;
	kiocb.ki_pos = offset;
	iov_iter_kvec(&iter, READ, &vec, 1, length);

	/* A worker reads with the rights of whoever opened the file, not its own. */
	saved = override_creds(file->f_cred);
	while (iov_iter_count(&iter) && vfs_iocb_iter_read(file, &kiocb, &iter) > 0)
		cond_resched();
	revert_creds(saved);
	return !iov_iter_count(&iter) && kiocb.ki_pos == offset + length;
}

bool sfu_origin_read(const struct sfu_origin *origin, u64 offset, void *buffer, size_t length)
{
	might_sleep();
	if (origin->file)
		return read_file(origin->file, offset, buffer, length);
	if (!sframe_fits(offset, length, origin->image_size))
		return false;
	memcpy(buffer, origin->image + offset, length);
	return true;
}

void sfu_origin_identify(const struct sfu_origin *origin, struct sfu_identity *identity)
{
	const struct inode *inode;

	memset(identity, 0, sizeof(*identity));
	if (!origin->file) {
		identity->backing_id = (unsigned long)origin->image;
		identity->size = origin->image_size;
		return;
	}
	/* On overlayfs this is the inode in the layer, which containers share. */
	inode = file_inode(origin->file);
	identity->backing_id = inode->i_sb->s_bdi->id;
	identity->device = inode->i_sb->s_dev;
	identity->inode = inode->i_ino;
	identity->generation = inode->i_generation;
	identity->size = i_size_read(inode);
	identity->ctime = inode_get_ctime(inode);
	identity->mtime = inode_get_mtime(inode);
}

bool sfu_origin_is_fresh(const struct sfu_origin *origin)
{
	struct timespec64 now, ctime;
	struct inode *inode;

	if (!origin->file)
		return false;
	inode = file_inode(origin->file);
	if (mapping_writably_mapped(inode->i_mapping))
		return true;

	/* A second write within one tick gets the same time. A far-off time is clock skew. */
	now = current_time(inode);
	ctime = inode_get_ctime(inode);
	return timespec64_compare(&ctime, &now) >= 0 && ctime.tv_sec <= now.tv_sec + 1;
}

/* This ignores ctime, which unlinking changes: programs delete libraries once loaded. */
bool sfu_identity_is_current(const struct sfu_identity *identity, const struct inode *inode)
{
	struct timespec64 mtime = inode_get_mtime(inode);

	return identity->inode == inode->i_ino && identity->size == i_size_read(inode) &&
	       timespec64_equal(&identity->mtime, &mtime);
}

bool sfu_origin_still_is(const struct sfu_origin *origin, const struct sfu_identity *identity)
{
	struct sfu_identity now;

	sfu_origin_identify(origin, &now);
	now.head_hash = identity->head_hash;
	/* An upgrade unlinks a library that is in use, and its table must stay. */
	if (origin->file && !file_inode(origin->file)->i_nlink)
		now.ctime = identity->ctime;
	return !memcmp(&now, identity, sizeof(now));
}
