/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Ties a known file to the inode through which it was last seen. That finds the
 * file quickly, and tells when it has been deleted or has got other contents.
 * A watch has no reference to its inode, and never follows the pointer.
 */
#ifndef SFU_WATCH_H
#define SFU_WATCH_H

#include <linux/fs.h>

/* Starts zeroed. */
struct sfu_watch {
	struct hlist_node node;		/* by @inode; or, with none, among the dead or nowhere */
	const struct inode *inode;
	u64 number;			/* the inode's, in case its address is reused unreported */
	bool aliased;			/* seen through two inodes at once, as in btrfs snapshots */
};

/* Under RCU. It can miss a watch while others are changing. */
struct sfu_watch *sfu_watch_of(const struct inode *inode);

/* From the hook. True if that has left a dead watch to take. */
bool sfu_watch_inode_ends(const struct inode *inode);

/*
 * The rest need sfu_files_lock. Setting returns the watch that @inode had instead,
 * if any. That one is for an earlier version.
 */
struct sfu_watch *sfu_watch_set(struct sfu_watch *watch, const struct inode *inode);
void sfu_watch_clear(struct sfu_watch *watch);
/* One whose inode nothing can open again, or NULL. */
struct sfu_watch *sfu_watch_take_dead(void);

#endif /* SFU_WATCH_H */
