// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/spinlock.h>

#include "files/watch.h"

static DEFINE_RAW_SPINLOCK(watch_lock);	/* guards changes to both, and to the watches */
static DEFINE_HASHTABLE(by_inode, 14);
static HLIST_HEAD(dead);

static struct hlist_head *bucket_of(const struct inode *inode)
{
	return &by_inode[hash_ptr(inode, HASH_BITS(by_inode))];
}

struct sfu_watch *sfu_watch_of(const struct inode *inode)
{
	struct sfu_watch *watch;

	hlist_for_each_entry_rcu(watch, bucket_of(inode), node, lockdep_is_held(&watch_lock)) {
		if (READ_ONCE(watch->inode) == inode && READ_ONCE(watch->number) == inode->i_ino)
			return watch;
	}
	return NULL;
}

static void unlink(struct sfu_watch *watch)
{
	lockdep_assert_held(&watch_lock);
	hlist_del_init_rcu(&watch->node);
	WRITE_ONCE(watch->inode, NULL);
}

/* An inode also ends when it leaves the cache. A disk can be mounted again, and a tmpfs cannot. */
static bool is_gone_for_good(const struct inode *inode)
{
	const struct super_block *sb = inode->i_sb;

	return !READ_ONCE(inode->i_nlink) || (!atomic_read(&sb->s_active) && !sb->s_bdev);
}

bool sfu_watch_inode_ends(const struct inode *inode)
{
	struct sfu_watch *watch;
	bool died;

	if (!S_ISREG(inode->i_mode) || hlist_empty(bucket_of(inode)))
		return false;
	raw_spin_lock(&watch_lock);
	watch = sfu_watch_of(inode);
	died = watch && !watch->aliased && is_gone_for_good(inode);
	if (watch)
		unlink(watch);
	if (died)
		hlist_add_head_rcu(&watch->node, &dead);
	raw_spin_unlock(&watch_lock);
	return died;
}

struct sfu_watch *sfu_watch_set(struct sfu_watch *watch, const struct inode *inode)
{
	struct sfu_watch *earlier = NULL;

	if (READ_ONCE(watch->inode) == inode)
		return NULL;
	raw_spin_lock(&watch_lock);
	if (watch->inode) {
		watch->aliased = true;
	} else {
		earlier = sfu_watch_of(inode);
		if (earlier)
			unlink(earlier);
		unlink(watch);
		WRITE_ONCE(watch->inode, inode);
		WRITE_ONCE(watch->number, inode->i_ino);
		hlist_add_head_rcu(&watch->node, bucket_of(inode));
	}
	raw_spin_unlock(&watch_lock);
	return earlier && !earlier->aliased ? earlier : NULL;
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
