// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/anon_inodes.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include <sframe/uapi.h>

#include "compat.h"
#include "control/loan.h"
#include "files/read.h"
#include "workers.h"

#define REVIEW_INTERVAL	(HZ / 4)
#define MAX_MAPPERS	4096	/* that one review considers */

struct sfu_loan {
	struct kref refs;		/* the request and the stand-in have one each */
	struct sfu_identity identity;
	struct delayed_work review;	/* queued or running while there is an open file */
	atomic_t readers;
	enum sframe_error read_error;

	struct mutex lock;		/* guards the rest */
	struct file *open_file;
	enum sframe_error lapse;	/* why there is none */
	unsigned long deadline;
};

static bool owns_one(const struct list_head *locks, const struct file *open_file)
{
	const struct file_lock_core *lock;

	list_for_each_entry(lock, locks, flc_list) {
		if (lock->flc_owner == open_file)
			return true;
	}
	return false;
}

bool sfu_loan_can_borrow(struct file *open_file)
{
	/* Pairs with the cmpxchg() that installs it. */
	struct file_lock_context *locks = smp_load_acquire(&file_inode(open_file)->i_flctx);
	bool locked;

	if (open_file->f_mode & FMODE_WRITER)
		return false;
	if (!locks)
		return true;
	spin_lock(&locks->flc_lock);
	locked = owns_one(&locks->flc_flock, open_file) || owns_one(&locks->flc_posix, open_file) ||
		 owns_one(&locks->flc_lease, open_file);
	spin_unlock(&locks->flc_lock);
	return !locked;
}

/* A reference to an open file of the same inode that some process has mapped, or NULL. */
static struct file *find_mapped(const struct file *held)
{
	struct address_space *mapping = held->f_mapping;
	unsigned int left = MAX_MAPPERS;
	struct file *found = NULL;
	struct rb_node *node;

	i_mmap_lock_read(mapping);
	for (node = rb_first_cached(&mapping->i_mmap); node && !found && left--;
	     node = rb_next(node)) {
		struct file *mapped = rb_entry(node, struct vm_area_struct, shared.rb)->vm_file;

		if (file_inode(mapped) == file_inode(held) && sfu_loan_can_borrow(mapped))
			found = get_file(mapped);
		cond_resched();
	}
	i_mmap_unlock_read(mapping);
	return found;
}

/* Takes over the reference. */
static void hold(struct sfu_loan *loan, struct file *open_file)
{
	lockdep_assert_held(&loan->lock);
	loan->open_file = open_file;
	loan->lapse = SFRAME_ERR_OK;
	loan->deadline = jiffies + SFRAME_LOAN_SECONDS * HZ;
}

/* Returns the reference that is no longer wanted, if any. */
static struct file *review_locked(struct sfu_loan *loan)
{
	struct file *held = loan->open_file;
	bool harmless = sfu_loan_can_borrow(held);
	struct file *mapped;

	/* While a process has it too, the loan keeps nothing busy. */
	if (harmless && file_count(held) > 1 && mapping_mapped(held->f_mapping)) {
		hold(loan, held);
		return NULL;
	}
	mapped = find_mapped(held);
	if (mapped) {
		hold(loan, mapped);
		return held;
	}
	if (!harmless)
		loan->lapse = SFRAME_ERR_IN_USE;
	else if (time_after(jiffies + REVIEW_INTERVAL, loan->deadline))
		loan->lapse = SFRAME_ERR_GONE;
	else
		return NULL;
	loan->open_file = NULL;
	return held;
}

static void review(struct work_struct *work)
{
	struct sfu_loan *loan = container_of(to_delayed_work(work), struct sfu_loan, review);
	struct file *unwanted = NULL;

	mutex_lock(&loan->lock);
	if (loan->open_file)
		unwanted = review_locked(loan);
	if (loan->open_file)
		schedule_delayed_work(&loan->review, REVIEW_INTERVAL);
	mutex_unlock(&loan->lock);
	sfu_workers_put_file(unwanted);
}

void sfu_loan_renew(struct sfu_loan *loan, struct file *open_file)
{
	mutex_lock(&loan->lock);
	if (!loan->open_file) {
		hold(loan, get_file(open_file));
		schedule_delayed_work(&loan->review, REVIEW_INTERVAL);
	}
	mutex_unlock(&loan->lock);
}

struct sfu_loan *sfu_loan_begin(struct file *open_file, const struct sfu_identity *identity)
{
	struct sfu_loan *loan = kzalloc(sizeof(*loan), GFP_KERNEL | __GFP_NOWARN);

	if (!loan)
		return NULL;
	kref_init(&loan->refs);
	loan->identity = data_race(*identity);	/* see sfu_origin_identify() */
	INIT_DELAYED_WORK(&loan->review, review);
	mutex_init(&loan->lock);
	sfu_loan_renew(loan, open_file);
	return loan;
}

static void free_loan(struct kref *refs)
{
	kfree(container_of(refs, struct sfu_loan, refs));
}

struct file *sfu_loan_end(struct sfu_loan *loan)
{
	struct file *held;

	if (!loan)
		return NULL;
	mutex_lock(&loan->lock);
	held = loan->open_file;
	loan->open_file = NULL;
	loan->lapse = SFRAME_ERR_GONE;
	mutex_unlock(&loan->lock);
	cancel_delayed_work_sync(&loan->review);
	kref_put(&loan->refs, free_loan);
	return held;
}

struct file *sfu_loan_get_file(struct sfu_loan *loan)
{
	struct file *open_file;

	mutex_lock(&loan->lock);
	open_file = loan->open_file ? get_file(loan->open_file) : NULL;
	mutex_unlock(&loan->lock);
	return open_file;
}

enum sframe_error sfu_loan_lapse(struct sfu_loan *loan)
{
	enum sframe_error lapse;

	mutex_lock(&loan->lock);
	lapse = loan->lapse;
	mutex_unlock(&loan->lock);
	return lapse;
}

enum sframe_error sfu_loan_take_read_error(struct sfu_loan *loan)
{
	return xchg(&loan->read_error, SFRAME_ERR_OK);
}

/* A user's private FUSE mount must refuse the daemon, or any user could make its parsers hang. */
static int check_permission(const struct file *stand_in, struct file *open_file)
{
	const struct cred *saved = override_creds(stand_in->f_cred);
	int err = file_permission(open_file, MAY_READ);

	revert_creds(saved);
	return err;
}

static int read_borrowed(struct sfu_loan *loan, struct kiocb *kiocb, struct iov_iter *to)
{
	struct file *open_file = sfu_loan_get_file(loan);
	enum sframe_error error = SFRAME_ERR_GONE;
	int err = -ESTALE;

	if (open_file) {
		error = SFRAME_ERR_READ;
		err = check_permission(kiocb->ki_filp, open_file) ?:
			      sfu_read(open_file, kiocb->ki_pos, to);
		if (!sfu_identity_is_current(&loan->identity, file_inode(open_file))) {
			error = SFRAME_ERR_CHANGED;
			err = -ESTALE;
		}
		fput(open_file);
	}
	/* The reader may go on without these bytes, so its table must not be believed. */
	if (err)
		WRITE_ONCE(loan->read_error, error);
	return err;
}

static ssize_t stand_in_read(struct kiocb *kiocb, struct iov_iter *to)
{
	struct sfu_loan *loan = kiocb->ki_filp->private_data;
	size_t size;
	int err;

	if (kiocb->ki_pos >= loan->identity.size)
		return 0;
	iov_iter_truncate(to, loan->identity.size - kiocb->ki_pos);
	size = iov_iter_count(to);
	atomic_inc(&loan->readers);
	err = read_borrowed(loan, kiocb, to);
	atomic_dec(&loan->readers);
	if (err)
		return err;
	kiocb->ki_pos += size;
	return size;
}

static loff_t stand_in_seek(struct file *stand_in, loff_t offset, int whence)
{
	const struct sfu_loan *loan = stand_in->private_data;

	return fixed_size_llseek(stand_in, offset, whence, loan->identity.size);
}

static __poll_t stand_in_poll(struct file *stand_in, poll_table *wait)
{
	struct sfu_loan *loan = stand_in->private_data;

	return atomic_read(&loan->readers) ? 0 : EPOLLIN | EPOLLRDNORM;
}

static int stand_in_release(struct inode *inode, struct file *stand_in)
{
	struct sfu_loan *loan = stand_in->private_data;

	kref_put(&loan->refs, free_loan);
	return 0;
}

static const struct file_operations stand_in_fops = {
	.owner = THIS_MODULE,
	.read_iter = stand_in_read,
	.llseek = stand_in_seek,
	.poll = stand_in_poll,
	.release = stand_in_release,
};

struct file *sfu_loan_open(struct sfu_loan *loan)
{
	struct file *stand_in = anon_inode_getfile("[sframe-loan]", &stand_in_fops, loan, O_RDONLY);

	if (!IS_ERR(stand_in)) {
		kref_get(&loan->refs);
		stand_in->f_mode |= FMODE_PREAD | FMODE_LSEEK;
	}
	return stand_in;
}
