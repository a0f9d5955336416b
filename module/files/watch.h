/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Ties a known file to the inode through which it was last seen, with no reference,
 * so as to learn when that inode is deleted or gets other contents.
 */
#ifndef SFU_WATCH_H
#define SFU_WATCH_H

#include <linux/fs.h>

/* Starts zeroed. */
struct sfu_watch {
	struct hlist_node node;		/* by @inode; or, with none, among the dead or nowhere */
	const struct inode *inode;	/* compared only */
	u64 number;			/* the inode's, should its end have been missed */
	bool aliased;			/* seen through two inodes at once, as in btrfs snapshots */
};

/* @died is called, under a spinlock, when there is a dead watch to take. */
void sfu_watch_init(void (*died)(void));

/* From the hook. Does not sleep. */
void sfu_watch_inode_ends(const struct inode *inode);

/*
 * The caller serialises the rest, and keeps @inode alive. Setting returns the
 * watch that @inode had instead, if any. That one is for an earlier version.
 */
struct sfu_watch *sfu_watch_set(struct sfu_watch *watch, const struct inode *inode);
struct sfu_watch *sfu_watch_of(const struct inode *inode);
void sfu_watch_clear(struct sfu_watch *watch);
/* One whose inode nothing can open again, or NULL. */
struct sfu_watch *sfu_watch_take_dead(void);

static inline bool sfu_watch_is_on_another(const struct sfu_watch *watch, const struct inode *inode)
{
	const struct inode *watched = READ_ONCE(watch->inode);

	return watched && watched != inode;
}

#endif /* SFU_WATCH_H */
