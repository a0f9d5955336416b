// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/delay.h>
#include <linux/fsnotify_backend.h>
#include <linux/refcount.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "files/hold.h"
#include "workers.h"

#define RETRY_MS	10
#define MAX_RETRIES	100
#define UID_BUCKETS	251
#define MAX_ENDING	1024

struct sfu_hold {
	struct fsnotify_mark mark;
	refcount_t refs;
	kuid_t uid;
	struct work_struct end;
	spinlock_t lock;	/* the inode stays in memory while this is held and it is set */
	struct inode *inode;
};

static struct fsnotify_group *group;
static atomic_t num_holds;

/*
 * A hold in use is paid for with its file. One that waits for a worker to end it is
 * not, and a user can make their workers hang, so those are counted and limited.
 */
static atomic_t *ending_holds_of(kuid_t uid)
{
	static atomic_t counts[1 + UID_BUCKETS];

	return &counts[__kuid_val(uid) ? 1 + __kuid_val(uid) % UID_BUCKETS : 0];
}

static void forget_inode(struct fsnotify_mark *mark, struct fsnotify_group *unused)
{
	struct sfu_hold *hold = container_of(mark, struct sfu_hold, mark);

	spin_lock(&hold->lock);
	WRITE_ONCE(hold->inode, NULL);
	spin_unlock(&hold->lock);
}

static void free_hold(struct fsnotify_mark *mark)
{
	kfree(container_of(mark, struct sfu_hold, mark));
	atomic_dec(&num_holds);
}

/* The last reference to an inode can wait for its file system, so a worker drops it. */
static void end_hold(struct work_struct *work)
{
	struct sfu_hold *hold = container_of(work, struct sfu_hold, end);

	atomic_dec(ending_holds_of(hold->uid));
	fsnotify_destroy_mark(&hold->mark, group);
	fsnotify_put_mark(&hold->mark);
}

struct sfu_hold *sfu_hold_create(struct inode *inode, kuid_t uid)
{
	struct sfu_hold *hold;

	if (atomic_read(ending_holds_of(uid)) >= MAX_ENDING)
		return NULL;
	hold = kzalloc(sizeof(*hold), GFP_KERNEL | __GFP_NOWARN);
	if (!hold)
		return NULL;
	atomic_inc(&num_holds);
	refcount_set(&hold->refs, 1);
	hold->uid = uid;
	INIT_WORK(&hold->end, end_hold);
	spin_lock_init(&hold->lock);
	hold->inode = inode;
	fsnotify_init_mark(&hold->mark, group);
	if (!sfu_fsnotify_add_mark(&hold->mark, inode))
		return hold;
	fsnotify_put_mark(&hold->mark);
	return NULL;
}

struct sfu_hold *sfu_hold_get(struct sfu_hold *hold)
{
	if (hold)
		refcount_inc(&hold->refs);
	return hold;
}

void sfu_hold_put(struct sfu_hold *hold)
{
	if (!hold || !refcount_dec_and_test(&hold->refs))
		return;
	atomic_inc(ending_holds_of(hold->uid));
	queue_work(sfu_workers_for(hold->uid), &hold->end);
}

bool sfu_hold_has_inode(const struct sfu_hold *hold)
{
	return hold && READ_ONCE(hold->inode);
}

static bool try_lock_super(struct inode *inode)
{
	struct super_block *sb = inode->i_sb;

	if (!down_read_trylock(&sb->s_umount))
		return false;
	/* The last iput() of a deleted file would wait for a thaw, which needs this lock. */
	if (sb->s_writers.frozen == SB_UNFROZEN || READ_ONCE(inode->i_nlink))
		return true;
	up_read(&sb->s_umount);
	return false;
}

static struct inode *try_lock(struct sfu_hold *hold)
{
	struct inode *inode;

	spin_lock(&hold->lock);
	inode = hold->inode;
	if (!inode)
		inode = ERR_PTR(-ENOENT);
	else if (try_lock_super(inode))
		ihold(inode);
	else
		inode = ERR_PTR(-EBUSY);
	spin_unlock(&hold->lock);
	return inode;
}

/* Nothing keeps the superblock alive for a waiter, so during a remount this has to poll. */
struct inode *sfu_hold_lock(struct sfu_hold *hold)
{
	unsigned int retries = MAX_RETRIES;
	struct inode *inode;

	while ((inode = try_lock(hold)) == ERR_PTR(-EBUSY) && retries-- &&
	       !fatal_signal_pending(current))
		msleep(RETRY_MS);
	return inode;
}

void sfu_hold_unlock(struct inode *inode)
{
	struct super_block *sb = inode->i_sb;

	iput(inode);
	up_read(&sb->s_umount);
}

int sfu_hold_init(void)
{
	static const struct fsnotify_ops ops = { .freeing_mark = forget_inode, .free_mark = free_hold };

	group = sfu_fsnotify_alloc_group(&ops);
	return PTR_ERR_OR_ZERO(group);
}

void sfu_hold_exit(void)
{
	while (atomic_read(&num_holds))
		msleep(RETRY_MS);
	/* The worker that freed the last one may not have left this module's code yet. */
	fsnotify_wait_marks_destroyed();
	fsnotify_put_group(group);
}
