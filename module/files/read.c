// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/fadvise.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>

#include "compat.h"
#include "core/base.h"
#include "files/read.h"

/* Not every kernel exports shmem_mapping(). */
static bool is_shmem(const struct address_space *mapping)
{
	return mapping->host->i_sb->s_magic == TMPFS_MAGIC;
}

bool sfu_read_is_possible(const struct file *open_file)
{
	struct address_space *mapping = open_file->f_mapping;

	if (sfu_is_filled_on_access(open_file))
		return false;
	if (IS_DAX(mapping->host))
		return IS_NOATIME(mapping->host) || (open_file->f_path.mnt->mnt_flags & MNT_NOATIME);
	return mapping->a_ops->read_folio || is_shmem(mapping);
}

/* DAX has no page cache. Unlike the VFS, a file system's own method raises no event. */
static noinline int read_dax(struct file *open_file, u64 offset, struct iov_iter *to)
{
	struct kiocb kiocb;

	init_sync_kiocb(&kiocb, open_file);
	kiocb.ki_pos = offset;
	while (iov_iter_count(to) && open_file->f_op->read_iter(&kiocb, to) > 0)
		cond_resched();
	return iov_iter_count(to) ? -EIO : 0;
}

static struct folio *cached_folio(struct address_space *mapping, pgoff_t index)
{
	struct folio *folio = filemap_get_folio(mapping, index);

	return IS_ERR(folio) ? NULL : folio;
}

/* NULL for a hole. Asking tmpfs for one would fill it, at the reader's expense. */
static struct folio *fetch_shmem(struct address_space *mapping, pgoff_t index)
{
	struct page *page;

	if (!xa_load(&mapping->i_pages, index))
		return NULL;
	page = shmem_read_mapping_page(mapping, index);
	return IS_ERR(page) ? ERR_CAST(page) : page_folio(page);
}

static struct folio *fetch_paged(struct file *open_file, u64 offset, size_t wanted)
{
	struct address_space *mapping = open_file->f_mapping;
	pgoff_t index = offset >> PAGE_SHIFT;
	struct folio *folio = cached_folio(mapping, index);
	int err;

	if (!folio) {
		vfs_fadvise(open_file, offset, wanted, POSIX_FADV_WILLNEED);
		folio = cached_folio(mapping, index);
	}
	/* read_mapping_folio() would wait for this too, but not so that a kill ends the wait. */
	if (folio) {
		err = folio_wait_locked_killable(folio);
		folio_put(folio);
		if (err)
			return ERR_PTR(err);
	}
	filemap_invalidate_lock_shared(mapping);
	folio = read_mapping_folio(mapping, index, open_file);
	filemap_invalidate_unlock_shared(mapping);
	return folio;
}

static noinline struct folio *fetch(struct file *open_file, u64 offset, size_t wanted)
{
	struct address_space *mapping = open_file->f_mapping;
	bool has_server = !(mapping->host->i_sb->s_type->fs_flags & FS_REQUIRES_DEV);
	const struct cred *saved;
	struct folio *folio;

	if (is_shmem(mapping))
		return fetch_shmem(mapping, offset >> PAGE_SHIFT);
	/* rmmod waits for a read. A server may never answer, so then it is refused instead. */
	if (has_server && !try_module_get(THIS_MODULE))
		return ERR_PTR(-ENODEV);
	/* A worker reads with the rights of whoever opened the file, not its own. */
	saved = override_creds(open_file->f_cred);
	folio = fetch_paged(open_file, offset, wanted);
	revert_creds(saved);
	if (has_server)
		module_put(THIS_MODULE);
	return folio;
}

static struct folio *ready_folio(struct address_space *mapping, pgoff_t index)
{
	struct folio *folio = cached_folio(mapping, index);

	if (!folio || folio_test_uptodate(folio))
		return folio;
	folio_put(folio);
	return NULL;
}

struct page *sfu_read_first_page(struct file *open_file)
{
	struct address_space *mapping = open_file->f_mapping;
	struct folio *folio = IS_DAX(mapping->host) ? NULL : ready_folio(mapping, 0);

	return folio ? folio_file_page(folio, 0) : NULL;
}

static int read_in_page(struct file *open_file, u64 offset, size_t size, struct iov_iter *to)
{
	pgoff_t index = offset >> PAGE_SHIFT;
	struct folio *folio = ready_folio(open_file->f_mapping, index);
	size_t copied;

	if (!folio) {
		folio = fetch(open_file, offset, iov_iter_count(to));
		if (IS_ERR(folio))
			return PTR_ERR(folio);
	}
	if (folio) {
		copied = copy_page_to_iter(folio_file_page(folio, index), offset_in_page(offset),
					   size, to);
		folio_put(folio);
	} else {
		copied = iov_iter_zero(size, to);
	}
	return copied == size ? 0 : -EFAULT;
}

int sfu_read(struct file *open_file, u64 offset, struct iov_iter *to)
{
	struct inode *inode = open_file->f_mapping->host;
	size_t size;
	int err;

	might_sleep();
	if (!sfu_read_is_possible(open_file))
		return -EOPNOTSUPP;
	if (IS_DAX(inode))
		return read_dax(open_file, offset, to);
	for (; iov_iter_count(to); offset += size) {
		size = min_t(size_t, iov_iter_count(to), PAGE_SIZE - offset_in_page(offset));
		if (!sframe_fits(offset, size, i_size_read(inode)))
			return -ENODATA;
		if (fatal_signal_pending(current))
			return -EINTR;
		err = read_in_page(open_file, offset, size, to);
		if (err)
			return err;
		cond_resched();
	}
	return 0;
}
