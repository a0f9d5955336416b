// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>

#include "compat.h"
#include "core/base.h"
#include "files/read.h"

bool sfu_read_is_possible(const struct file *open_file)
{
	struct address_space *mapping = open_file->f_mapping;

	if (sfu_is_filled_on_access(open_file))
		return false;
	if (IS_DAX(mapping->host))
		return IS_NOATIME(mapping->host) || (open_file->f_path.mnt->mnt_flags & MNT_NOATIME);
	return mapping->a_ops->read_folio || sfu_is_shmem(mapping);
}

struct inode *sfu_source_lock(const struct sfu_source *source)
{
	return source->open_file ? file_inode(source->open_file) : sfu_hold_lock(source->hold);
}

void sfu_source_unlock(const struct sfu_source *source, struct inode *inode)
{
	if (!source->open_file)
		sfu_hold_unlock(inode);
}

/* A disk is read by inode. A network or FUSE server answers only through an open file. */
static bool has_server(const struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	return !(sb->s_type->fs_flags & FS_REQUIRES_DEV) || sb->s_magic == FUSE_SUPER_MAGIC;
}

/* A reference to the source's own open file, or to one that some process has mapped, or NULL. */
static struct file *borrow(const struct sfu_source *source, struct inode *inode)
{
	struct address_space *mapping = inode->i_mapping;
	struct file *open_file = NULL;
	struct rb_node *first;

	if (source->open_file)
		return get_file(source->open_file);
	i_mmap_lock_read(mapping);
	first = rb_first_cached(&mapping->i_mmap);
	if (first)
		open_file = get_file(rb_entry(first, struct vm_area_struct, shared.rb)->vm_file);
	i_mmap_unlock_read(mapping);
	return open_file;
}

/* A kernel thread's fput() goes to one queue for the whole system, which FUSE could then block. */
void sfu_put_open_file(struct file *open_file)
{
	if (current->flags & PF_KTHREAD)
		__fput_sync(open_file);
	else
		fput(open_file);
}

/* Returns the page once it is ready or on its way, or else NULL. @open_file can be NULL. */
static struct folio *start_reading(struct address_space *mapping, struct file *open_file,
				   pgoff_t index, size_t wanted)
{
	struct folio *folio = sfu_cached_folio(mapping, index);
	struct file_ra_state readahead = {};

	if (!folio) {
		file_ra_state_init(&readahead, mapping);
		page_cache_sync_readahead(mapping, &readahead, open_file, index,
					  DIV_ROUND_UP(wanted, PAGE_SIZE));
		folio = sfu_cached_folio(mapping, index);
	}
	if (!folio || folio_test_locked(folio) || folio_test_uptodate(folio))
		return folio;
	folio_put(folio);
	return NULL;
}

static struct folio *wait_until_read(struct folio *folio)
{
	if (folio_test_uptodate(folio) ||
	    (!folio_wait_locked_killable(folio) && folio_test_uptodate(folio)))
		return folio;
	folio_put(folio);
	return ERR_PTR(-EIO);
}

/* Readahead can be off, or can have failed. This way is slower, and no kill ends its wait. */
static struct folio *read_one_page(struct address_space *mapping, struct file *open_file,
				   pgoff_t index)
{
	struct folio *folio;

	filemap_invalidate_lock_shared(mapping);
	folio = read_mapping_folio(mapping, index, open_file);
	filemap_invalidate_unlock_shared(mapping);
	return folio;
}

static struct folio *fetch_from_disk(struct address_space *mapping, pgoff_t index, size_t wanted)
{
	struct folio *folio = start_reading(mapping, NULL, index, wanted);

	return folio ? wait_until_read(folio) : read_one_page(mapping, NULL, index);
}

/* Gives NULL for a hole. Asking tmpfs for one would fill it, at the reader's expense. */
static struct folio *fetch_from_shmem(struct address_space *mapping, pgoff_t index)
{
	struct page *page;

	if (sfu_is_shmem_hole(mapping, index))
		return NULL;
	page = shmem_read_mapping_page(mapping, index);
	return IS_ERR(page) ? ERR_CAST(page) : page_folio(page);
}

/*
 * Takes over the reference, and drops it before waiting for the answer, so that the
 * program can close the file or unmount it meanwhile.
 */
static struct folio *fetch_from_server(struct file *open_file, pgoff_t index, size_t wanted)
{
	const struct cred *saved;
	struct folio *folio;

	/* rmmod waits for a read. A server may never answer, so rmmod is refused instead. */
	if (!try_module_get(THIS_MODULE)) {
		sfu_put_open_file(open_file);
		return ERR_PTR(-ENODEV);
	}
	/* The server knows whoever opened the file, and not a worker or a parser. */
	saved = override_creds(open_file->f_cred);
	folio = start_reading(open_file->f_mapping, open_file, index, wanted) ?:
			read_one_page(open_file->f_mapping, open_file, index);
	revert_creds(saved);
	sfu_put_open_file(open_file);
	if (!IS_ERR(folio))
		folio = wait_until_read(folio);
	module_put(THIS_MODULE);
	return folio;
}

void sfu_read_first_page(struct file *open_file)
{
	struct address_space *mapping = open_file->f_mapping;
	struct folio *folio;

	if (sfu_is_shmem(mapping)) {
		folio = fetch_from_shmem(mapping, 0);
		sfu_put_open_file(open_file);
	} else {
		folio = fetch_from_server(open_file, 0, PAGE_SIZE);
	}
	if (!IS_ERR_OR_NULL(folio))
		folio_put(folio);
}

/* A user's private FUSE mount must refuse the daemon, or any user could make that hang. */
bool sfu_read_is_allowed(struct file *open_file)
{
	return sfu_is_shmem(open_file->f_mapping) || !has_server(file_inode(open_file)) ||
	       !file_permission(open_file, MAY_READ);
}

static bool may_ask_server(const struct sfu_source *source, struct file *open_file)
{
	const struct cred *saved;
	bool is_allowed;

	if (!source->reader)
		return true;
	saved = override_creds(source->reader);
	is_allowed = sfu_read_is_allowed(open_file);
	revert_creds(saved);
	return is_allowed;
}

/* DAX has no page cache. Unlike the VFS, a file system's own method raises no event. */
static noinline int read_dax(struct file *open_file, u64 offset, struct iov_iter *to)
{
	struct kiocb kiocb;

	init_sync_kiocb(&kiocb, open_file);
	kiocb.ki_pos = offset;
	while (iov_iter_count(to) && open_file->f_op->read_iter(&kiocb, to) > 0)
		cond_resched();
	sfu_put_open_file(open_file);
	return iov_iter_count(to) ? -EIO : 0;
}

/* Copies from @offset to the end of its page, at most. Takes over the reference to @folio. */
static int copy_out(struct folio *folio, u64 offset, struct iov_iter *to)
{
	size_t size = min_t(size_t, iov_iter_count(to), PAGE_SIZE - offset_in_page(offset));
	size_t copied;

	if (IS_ERR(folio))
		return PTR_ERR(folio);
	if (folio) {
		copied = copy_page_to_iter(folio_file_page(folio, offset >> PAGE_SHIFT),
					   offset_in_page(offset), size, to);
		folio_put(folio);
	} else {
		copied = iov_iter_zero(size, to);
	}
	return copied == size ? 0 : -EFAULT;
}

/* Takes over the reference to @open_file. */
static int read_through(const struct sfu_source *source, struct file *open_file, u64 offset,
			struct iov_iter *to)
{
	if (!may_ask_server(source, open_file)) {
		sfu_put_open_file(open_file);
		return -EACCES;
	}
	if (IS_DAX(file_inode(open_file)))
		return read_dax(open_file, offset, to);
	return copy_out(fetch_from_server(open_file, offset >> PAGE_SHIFT, iov_iter_count(to)),
			offset, to);
}

/* Gives -EAGAIN if the page can be had only through an open file. */
static struct folio *fetch_by_inode(struct inode *inode, pgoff_t index, size_t wanted)
{
	struct address_space *mapping = inode->i_mapping;
	struct folio *folio = IS_DAX(inode) ? NULL : sfu_cached_folio(mapping, index);

	if (folio && folio_test_uptodate(folio))
		return folio;
	if (folio)
		folio_put(folio);
	if (sfu_is_shmem(mapping))
		return fetch_from_shmem(mapping, index);
	if (IS_DAX(inode) || has_server(inode))
		return ERR_PTR(-EAGAIN);
	return fetch_from_disk(mapping, index, wanted);
}

/* Reads at least one byte, unless @to is full. In both cases it checks the file's version. */
static noinline int read_some(const struct sfu_source *source, u64 offset, struct iov_iter *to)
{
	struct inode *inode = sfu_source_lock(source);
	struct file *open_file = NULL;
	struct folio *folio = NULL;

	if (IS_ERR(inode))
		return PTR_ERR(inode);
	if (!sfu_identity_is_current(source->identity, inode))
		folio = ERR_PTR(-ESTALE);
	else if (iov_iter_count(to))
		folio = fetch_by_inode(inode, offset >> PAGE_SHIFT, iov_iter_count(to));
	if (folio == ERR_PTR(-EAGAIN)) {
		open_file = borrow(source, inode);
		folio = ERR_PTR(-ENOENT);
	}
	sfu_source_unlock(source, inode);
	return open_file ? read_through(source, open_file, offset, to) : copy_out(folio, offset, to);
}

enum sframe_error sfu_read(const struct sfu_source *source, u64 offset, struct iov_iter *to)
{
	size_t size = iov_iter_count(to), left;
	int err;

	might_sleep();
	if (!sframe_fits(offset, size, source->identity->size))
		return SFRAME_ERR_READ;
	if (source->image)
		return copy_to_iter(source->image + offset, size, to) == size ? 0 : SFRAME_ERR_READ;

	/* The last round reads nothing, and shows a write that came during the one before. */
	do {
		left = iov_iter_count(to);
		err = fatal_signal_pending(current) ? -EINTR :
						      read_some(source, offset + size - left, to);
		cond_resched();
	} while (left && !err);

	if (err == -ESTALE)
		return SFRAME_ERR_CHANGED;
	if (err == -ENOENT)
		return SFRAME_ERR_GONE;
	return err ? SFRAME_ERR_READ : SFRAME_ERR_OK;
}
