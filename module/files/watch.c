// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/spinlock.h>

#include "files/watch.h"

static DEFINE_RAW_SPINLOCK(watch_lock);	/* guards both, and the watches' fields */
static DEFINE_HASHTABLE(by_inode, 12);
static HLIST_HEAD(dead);

static void (*on_death)(void);

static struct hlist_head *bucket_of(const struct inode *inode)
{
	return &by_inode[hash_ptr(inode, HASH_BITS(by_inode))];
}

static struct sfu_watch *find(const struct inode *inode)
{
	struct sfu_watch *watch;

	lockdep_assert_held(&watch_lock);
	hlist_for_each_entry(watch, bucket_of(inode), node) {
		if (watch->inode == inode && watch->number == inode->i_ino)
			return watch;
	}
	return NULL;
}

static void unlink(struct sfu_watch *watch)
{
	lockdep_assert_held(&watch_lock);
	hlist_del_init(&watch->node);
	WRITE_ONCE(watch->inode, NULL);
}

/* An inode also ends when it leaves the cache. A disk can be mounted again, and a tmpfs cannot. */
static bool is_gone_for_good(const struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	return !READ_ONCE(inode->i_nlink) || (!atomic_read(&sb->s_active) && !sb->s_bdev);
}

void sfu_watch_inode_ends(const struct inode *inode)
{
	struct sfu_watch *watch;

	if (!S_ISREG(inode->i_mode) || hlist_empty(bucket_of(inode)))
		return;
	raw_spin_lock(&watch_lock);
	watch = find(inode);
	if (watch)
		unlink(watch);
	if (watch && !watch->aliased && is_gone_for_good(inode)) {
		hlist_add_head(&watch->node, &dead);
		on_death();
	}
	raw_spin_unlock(&watch_lock);
}

struct sfu_watch *sfu_watch_set(struct sfu_watch *watch, const struct inode *inode)
{
	struct sfu_watch *earlier = NULL;

	if (!inode || READ_ONCE(watch->inode) == inode)
		return NULL;
	raw_spin_lock(&watch_lock);
	if (watch->inode) {
		watch->aliased = true;
	} else {
		earlier = find(inode);
		if (earlier)
			unlink(earlier);
		unlink(watch);
		WRITE_ONCE(watch->inode, inode);
		watch->number = inode->i_ino;
		hlist_add_head(&watch->node, bucket_of(inode));
	}
	raw_spin_unlock(&watch_lock);
	return earlier && !earlier->aliased ? earlier : NULL;
}

struct sfu_watch *sfu_watch_of(const struct inode *inode)
{
	struct sfu_watch *watch;

	raw_spin_lock(&watch_lock);
	watch = find(inode);
	raw_spin_unlock(&watch_lock);
	return watch;
}

void sfu_watch_clear(struct sfu_watch *watch)
{
	raw_spin_lock(&watch_lock);
	unlink(watch);
	raw_spin_unlock(&watch_lock);
}

struct sfu_watch *sfu_watch_take_dead(void)
{
	struct sfu_watch *watch;

	raw_spin_lock(&watch_lock);
	watch = hlist_entry_safe(dead.first, struct sfu_watch, node);
	if (watch)
		unlink(watch);
	raw_spin_unlock(&watch_lock);
	return watch;
}

void sfu_watch_init(void (*died)(void))
{
	on_death = died;
}
