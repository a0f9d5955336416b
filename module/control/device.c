// SPDX-License-Identifier: GPL-2.0-or-later
/* The control device, and the daemon's attachment to it. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "control/calls.h"
#include "control/device.h"
#include "files/known.h"
#include "files/pending.h"
#include "losses.h"
#include "mm/scan.h"
#include "mm/spaces.h"
#include "wake.h"

/* The open file of the daemon, or NULL. It changes under sfu_files_lock. */
static const struct file *daemon;

static void scan(void)
{
	u64 number;

	mutex_lock(&sfu_files_lock);
	number = sfu_pending_begin_scan();
	mutex_unlock(&sfu_files_lock);
	sfu_scan();
	mutex_lock(&sfu_files_lock);
	sfu_pending_end_scan(number);
	mutex_unlock(&sfu_files_lock);
}

static int attach(const struct file *open_file)
{
	struct sfu_file *file;

	mutex_lock(&sfu_files_lock);
	if (daemon) {
		mutex_unlock(&sfu_files_lock);
		return -EBUSY;
	}
	WRITE_ONCE(daemon, open_file);
	sfu_pending_attach();
	/* This daemon may do better with the files that earlier ones left without a table. */
	for (file = sfu_known_from(0); file; file = sfu_known_from(file->id + 1ULL)) {
		if (!sfu_file_locked_table(file))
			WRITE_ONCE(file->answered, false);
		file->supply_error = SFRAME_ERR_OK;
		file->has_worn_out_wait = false;
		cond_resched();
	}
	mutex_unlock(&sfu_files_lock);
	scan();
	return 0;
}

static long control_ioctl(struct file *open_file, unsigned int command, unsigned long argument)
{
	/* Checked again, as a descriptor can outlive its holder's privilege. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	switch (command) {
	case SFRAME_IOC_ATTACH:
		return attach(open_file);
	case SFRAME_IOC_SCAN:
		scan();
		return 0;
	default:
		return sfu_call(command, (void __user *)argument);
	}
}

static __poll_t control_poll(struct file *open_file, poll_table *wait)
{
	poll_wait(open_file, &sfu_daemon_wait, wait);
	/* An event either shows below, or finds this task on the queue. */
	smp_mb();
	return (sfu_pending_has_news() ? EPOLLIN : 0) | (sfu_spaces_any_sampled() ? EPOLLPRI : 0) |
	       (sfu_losses_are_new() || sfu_pending_is_scan_due() ? EPOLLRDBAND : 0) |
	       (READ_ONCE(daemon) ? 0 : EPOLLOUT);
}

static int control_open(struct inode *inode, struct file *open_file)
{
	return capable(CAP_SYS_ADMIN) ? nonseekable_open(inode, open_file) : -EPERM;
}

static int control_release(struct inode *inode, struct file *open_file)
{
	mutex_lock(&sfu_files_lock);
	if (daemon == open_file) {
		WRITE_ONCE(daemon, NULL);
		sfu_pending_detach();
		sfu_wake_daemon();
	}
	mutex_unlock(&sfu_files_lock);
	return 0;
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = control_open,
	.release = control_release,
	.unlocked_ioctl = control_ioctl,
	.poll = control_poll,
};

static struct miscdevice control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = SFRAME_DEVICE_NAME,
	.fops = &control_fops,
	.mode = 0600,
};

int sfu_device_init(void)
{
	return misc_register(&control_device);
}

void sfu_device_exit(void)
{
	misc_deregister(&control_device);
}
