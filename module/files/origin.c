// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/backing-dev-defs.h>
#include <linux/file.h>

#include "arch.h"
#include "compat.h"
#include "files/origin.h"
#include "files/read.h"

/* Reading a device can have effects, and sysfs shows some as regular files. */
bool sfu_origin_is_file(const struct vm_area_struct *vma)
{
	const struct file *open_file = vma->vm_file;

	/* A private inode is shared anonymous memory, and hugetlb files hold only copies. */
	return open_file && S_ISREG(file_inode(open_file)->i_mode) &&
	       !IS_PRIVATE(file_inode(open_file)) && open_file->f_op->read_iter &&
	       !(vma->vm_flags & (VM_IO | VM_PFNMAP | VM_HUGETLB));
}

bool sfu_origin_of(const struct vm_area_struct *vma, struct sfu_origin *origin)
{
	lockdep_assert_held(&vma->vm_mm->mmap_lock);
	if (!(vma->vm_flags & VM_EXEC))
		return false;
	*origin = (struct sfu_origin){ .open_file = vma->vm_file };
	if (origin->open_file)
		return sfu_origin_is_file(vma);
	origin->image = sfu_arch_vdso(vma, &origin->image_size);
	return origin->image;
}

/* A kernel thread's fput() goes to one queue for the whole system, which FUSE could then block. */
void sfu_put_open_file(struct file *open_file)
{
	if (!open_file)
		return;
	if (current->flags & PF_KTHREAD)
		__fput_sync(open_file);
	else
		fput(open_file);
}

bool sfu_origin_read(const struct sfu_origin *origin, u64 offset, void *buffer, size_t length)
{
	struct kvec vec = { .iov_base = buffer, .iov_len = length };
	struct iov_iter iter;

	if (origin->open_file) {
		iov_iter_kvec(&iter, READ, &vec, 1, length);
		return !sfu_read(origin->open_file, offset, &iter);
	}
	if (!sframe_fits(offset, length, origin->image_size))
		return false;
	memcpy(buffer, origin->image + offset, length);
	return true;
}

void sfu_origin_identify(const struct sfu_origin *origin, struct sfu_identity *identity)
{
	const struct inode *inode;

	memset(identity, 0, sizeof(*identity));
	if (!origin->open_file) {
		identity->backing_id = (unsigned long)origin->image;
		identity->size = origin->image_size;
		return;
	}
	/* On overlayfs this is the inode in the layer, which containers share. */
	inode = file_inode(origin->open_file);
	identity->backing_id = inode->i_sb->s_bdi->id;
	identity->device = inode->i_sb->s_dev;
	identity->inode = inode->i_ino;
	identity->generation = inode->i_generation;
	identity->size = i_size_read(inode);
	/* No lock keeps these still. One that is read halfway through a change matches nothing. */
	identity->ctime = data_race(inode_get_ctime(inode));
	identity->mtime = data_race(inode_get_mtime(inode));	/* likewise */
}

bool sfu_origin_is_fresh(const struct sfu_origin *origin)
{
	struct timespec64 now, ctime;
	struct inode *inode;

	if (!origin->open_file)
		return false;
	inode = file_inode(origin->open_file);
	if (mapping_writably_mapped(inode->i_mapping))
		return true;

	/*
	 * A second write within one tick gets the same ctime. One that is far ahead
	 * comes from another machine's clock, and would keep the file fresh for long.
	 */
	now = current_time(inode);
	ctime = data_race(inode_get_ctime(inode));	/* see sfu_origin_identify() */
	return timespec64_compare(&ctime, &now) >= 0 && ctime.tv_sec <= now.tv_sec + 1;
}

/* Programs delete libraries that they have mapped, which changes ctime, so that is ignored. */
bool sfu_identity_is_current(const struct sfu_identity *identity, const struct inode *inode)
{
	/* Both times can be changing; see sfu_origin_identify() and sfu_file_set_times(). */
	struct timespec64 mtime = data_race(inode_get_mtime(inode));

	return identity->inode == inode->i_ino && identity->size == i_size_read(inode) &&
	       data_race(timespec64_equal(&identity->mtime, &mtime));	/* see above */
}

bool sfu_origin_still_is(const struct sfu_origin *origin, const struct sfu_identity *identity)
{
	struct sfu_identity now;

	sfu_origin_identify(origin, &now);
	now.head_hash = identity->head_hash;
	/* An upgrade unlinks a library that is in use. That changes its ctime, but not its code. */
	if (origin->open_file && !READ_ONCE(file_inode(origin->open_file)->i_nlink))
		now.ctime = data_race(identity->ctime);	/* see below */
	/* The times of a kept file can be changing; see sfu_file_set_times(). */
	return data_race(!memcmp(&now, identity, sizeof(now)));
}
