// SPDX-License-Identifier: GPL-2.0-or-later
/* The control device. include/sframe/uapi.h describes its calls. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control/device.h"
#include "control/request.h"
#include "control/supply.h"
#include "files/budget.h"
#include "files/file.h"
#include "mm/update.h"
#include "sample.h"

static long get_status(struct sframe_status __user *user)
{
	struct sframe_status *status = kzalloc(sizeof(*status), GFP_KERNEL);
	long err;

	if (!status)
		return -ENOMEM;
	/* An update makes its requests before it ends, so in this order no work goes unseen. */
	sfu_update_status(status);
	sfu_request_status(status);
	sfu_sample_status(status);
	sfu_file_status(status);
	sfu_budget_status(status);
	err = copy_to_user(user, status, sizeof(*status)) ? -EFAULT : 0;
	kfree(status);
	return err;
}

static long get_file_info(struct sframe_file_info __user *user)
{
	struct sframe_file_info *info;
	u64 first_id;
	long err;

	if (get_user(first_id, &user->id))
		return -EFAULT;
	info = kmalloc(sizeof(*info), GFP_KERNEL);
	if (!info)
		return -ENOMEM;
	err = sfu_file_info(first_id, info);
	if (!err && copy_to_user(user, info, sizeof(*info)))
		err = -EFAULT;
	kfree(info);
	return err;
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct sfu_client *client = file->private_data;
	void __user *user = (void __user *)argument;

	/* Checked again, as a descriptor can outlive its holder's privilege. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	switch (command) {
	case SFRAME_IOC_STATUS:
		return get_status(user);
	case SFRAME_IOC_FILE_INFO:
		return get_file_info(user);
	case SFRAME_IOC_ATTACH:
		return sfu_supply_attach(client);
	case SFRAME_IOC_NEXT_REQUEST:
		return sfu_supply_next_request(client, user, false);
	case SFRAME_IOC_NEXT_LOAN:
		return sfu_supply_next_request(client, user, true);
	case SFRAME_IOC_REQUEST_AT:
		return sfu_supply_request_at(client, user);
	case SFRAME_IOC_SUPPLY:
		return sfu_supply_table(client, user);
	default:
		return -ENOTTY;
	}
}

static __poll_t control_poll(struct file *file, poll_table *wait)
{
	return sfu_request_poll(file->private_data, file, wait);
}

static int control_open(struct inode *inode, struct file *file)
{
	struct sfu_client *client;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	client = sfu_request_open_client();
	if (!client)
		return -ENOMEM;
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int control_release(struct inode *inode, struct file *file)
{
	sfu_request_close_client(file->private_data);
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
