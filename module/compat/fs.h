/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files and the page cache. Include it through compat.h. */
#ifndef SFU_COMPAT_FS_H
#define SFU_COMPAT_FS_H

#include <linux/fs.h>
#include <linux/fsnotify.h>
#include <linux/fsnotify_backend.h>
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>

/* Linux 6.6 and 6.7 added these. */
#ifndef SFU_HAVE_INODE_GET_CTIME
#define inode_get_ctime(inode) ((inode)->i_ctime)
#endif
#ifndef SFU_HAVE_INODE_GET_MTIME
#define inode_get_mtime(inode) ((inode)->i_mtime)
#endif

/* The path to show. Before Linux 6.7, f_path is the overlay's. */
static inline const struct path *sfu_file_user_path(const struct file *open_file)
{
#ifdef SFU_HAVE_FILE_USER_PATH
	/* It changes nothing, but until mid-2025 its parameter was not const. */
	return file_user_path((struct file *)open_file);
#else
	return &open_file->f_path;
#endif
}

/* Linux 5.12 added it. */
#ifndef SFU_HAVE_FILE_PERMISSION
#define file_permission(file, mask) inode_permission(file_inode(file), mask)
#endif

/* It was private to FUSE until Linux 5.17. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif

/*
 * An inode can have several holds. Adding one allocates under the group's mutex, which
 * reclaim takes to evict a marked inode, so that allocation must not enter a file system.
 * Linux 5.19 made both properties of the group, and since 6.12 all groups have the second.
 */
#ifdef FSNOTIFY_GROUP_DUPS
#ifndef FSNOTIFY_GROUP_NOFS
#define FSNOTIFY_GROUP_NOFS 0
#endif
#define sfu_fsnotify_alloc_group(ops) \
	fsnotify_alloc_group(ops, FSNOTIFY_GROUP_DUPS | FSNOTIFY_GROUP_NOFS)
#define sfu_fsnotify_add_mark(mark, inode)	fsnotify_add_inode_mark(mark, inode, 0)
#else
#define sfu_fsnotify_alloc_group(ops)		fsnotify_alloc_group(ops)

static inline int sfu_fsnotify_add_mark(struct fsnotify_mark *mark, struct inode *inode)
{
	unsigned int flags = memalloc_nofs_save();
	int err = fsnotify_add_inode_mark(mark, inode, 1);

	memalloc_nofs_restore(flags);
	return err;
}
#endif

/* Before Linux 5.15 a file system had its own lock against truncation, or none. */
#ifndef SFU_HAVE_INVALIDATE_LOCK
#define filemap_invalidate_lock_shared(mapping)		((void)(mapping))
#define filemap_invalidate_unlock_shared(mapping)	((void)(mapping))
#endif

/* Before Linux 5.16 each page stands for itself. */
#ifndef SFU_HAVE_FOLIOS
#define folio				page
#define page_folio(page)		(page)
#define folio_file_page(page, index)	((void)(index), page)
#define folio_put			put_page
#define folio_test_locked		PageLocked
#define folio_test_uptodate		PageUptodate
#define folio_wait_locked_killable	wait_on_page_locked_killable
#define filemap_get_folio		find_get_page
#endif

#ifndef SFU_HAVE_READ_MAPPING_FOLIO
static inline struct folio *read_mapping_folio(struct address_space *mapping, pgoff_t index,
					       struct file *open_file)
{
	struct page *page = read_mapping_page(mapping, index, open_file);

	return IS_ERR(page) ? ERR_CAST(page) : page_folio(page);
}
#endif

#ifndef SFU_HAVE_READ_FOLIO
#define read_folio readpage
#endif

/* A reference to what the page cache has, or NULL. Linux 6.4 made the latter an error pointer. */
static inline struct folio *sfu_cached_folio(struct address_space *mapping, pgoff_t index)
{
	struct folio *folio = filemap_get_folio(mapping, index);

	return IS_ERR(folio) ? NULL : folio;
}

/* Not every kernel exports shmem_mapping(). */
static inline bool sfu_is_shmem(const struct address_space *mapping)
{
	return mapping->host->i_sb->s_magic == TMPFS_MAGIC;
}

static inline bool sfu_is_shmem_hole(struct address_space *mapping, pgoff_t index)
{
	return sfu_is_shmem(mapping) && !xa_load(&mapping->i_pages, index);
}

/* Whether a fanotify listener fills the file in as it is read. Linux 6.14 added that. */
static inline bool sfu_is_filled_on_access(const struct file *open_file)
{
#if defined(SFU_HAVE_PRE_CONTENT_EVENTS) && defined(CONFIG_FANOTIFY_ACCESS_PERMISSIONS)
	struct super_block *sb = file_inode(open_file)->i_sb;

	return FMODE_FSNOTIFY_HSM(open_file->f_mode) && (sb->s_iflags & SB_I_ALLOW_HSM) &&
	       fsnotify_sb_has_priority_watchers(sb, FSNOTIFY_PRIO_PRE_CONTENT);
#else
	return false;
#endif
}

#endif /* SFU_COMPAT_FS_H */
