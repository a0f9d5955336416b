/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a file readable after its program has exited, in a way that no program can
 * notice. An open file would make umount fail, and keep locks and leases alive. So
 * a hold is an fsnotify mark that asks for no event. That keeps the inode in memory,
 * and the kernel takes it away when the file is deleted or unmounted.
 */
#ifndef SFU_HOLD_H
#define SFU_HOLD_H

#include <linux/fs.h>

struct sfu_hold;

int sfu_hold_init(void);
/* Waits until all holds are gone. */
void sfu_hold_exit(void);

/*
 * Sleeps, and gives a reference. The workers of @uid will end the hold. It gives NULL
 * if there is no memory, or if those are far behind with ending others.
 */
struct sfu_hold *sfu_hold_create(struct inode *inode, kuid_t uid);
/* These accept NULL, and do not sleep. */
struct sfu_hold *sfu_hold_get(struct sfu_hold *hold);
void sfu_hold_put(struct sfu_hold *hold);
bool sfu_hold_has_inode(const struct sfu_hold *hold);

/*
 * Gives the inode, or -ENOENT once it has been taken away. An unmount waits for
 * sfu_hold_unlock(), so do not wait for a server in between.
 */
struct inode *sfu_hold_lock(struct sfu_hold *hold);
void sfu_hold_unlock(struct inode *inode);

#endif /* SFU_HOLD_H */
