// SPDX-License-Identifier: GPL-2.0-or-later
/* The control device. include/sframe/uapi.h describes its calls. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "budget.h"
#include "control.h"
#include "loader.h"
#include "request.h"
#include "sample.h"
#include "update.h"

/* A lease must not hold up the open, and a read must leave no trace. */
#define REQUEST_OPEN_FLAGS (O_RDONLY | O_LARGEFILE | O_NONBLOCK | O_NOATIME)

static long get_status(struct sframe_status __user *user)
{
	struct sframe_status *status = kzalloc(sizeof(*status), GFP_KERNEL);
	long err;

	if (!status)
		return -ENOMEM;
	/* Updates first: each makes its requests before it stops being pending. */
	sfu_update_status(status);
	sfu_request_status(status);
	sfu_sample_status(status);
	sfu_object_status(status);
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
	err = sfu_object_info(first_id, info);
	if (!err && copy_to_user(user, info, sizeof(*info)))
		err = -EFAULT;
	kfree(info);
	return err;
}

static long attach(struct sfu_client *client)
{
	int err = sfu_request_attach(client);

	if (!err)
		sfu_update_scan(SFU_SCAN_ALL);
	return err;
}

static noinline int read_request_args(const struct sframe_request __user *user, u64 *address)
{
	struct sframe_request args;

	if (copy_from_user(&args, user, sizeof(args)))
		return -EFAULT;
	*address = args.address;
	return memchr_inv(args.reserved, 0, sizeof(args.reserved)) ? -EINVAL : 0;
}

static noinline int write_request(const struct sfu_request *request, int fd,
				  struct sframe_request __user *user)
{
	const struct sfu_object *object = request->object;
	struct sframe_request reply = {
		.cookie = request->cookie,
		.file_id = object->id,
		.fd = fd,
		.error = READ_ONCE(object->fault.error),
		.bad_functions = READ_ONCE(object->own_bad_functions),
	};

	if (fd < 0)
		reply.flags |= SFRAME_REQUEST_VDSO;
	if (object->fresh)
		reply.flags |= SFRAME_REQUEST_FRESH;
	if (READ_ONCE(object->supplied))
		reply.flags |= SFRAME_REQUEST_SUPPLIED;
	return copy_to_user(user, &reply, sizeof(reply)) ? -EFAULT : 0;
}

/* The client gets a file of its own, never the one that the process mapped. */
static struct file *open_for_client(const struct path *path)
{
	/* This is what keeps root out of a user's private FUSE mount. */
	int err = path_permission(path, MAY_READ);

	return err ? ERR_PTR(err) : dentry_open(path, REQUEST_OPEN_FLAGS, current_cred());
}

static int write_request_with_fd(const struct sfu_request *request,
				 struct sframe_request __user *user)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;
	int err;

	if (fd < 0)
		return fd;
	file = open_for_client(&request->path);
	err = IS_ERR(file) ? PTR_ERR(file) : write_request(request, fd, user);
	if (!err) {
		fd_install(fd, file);
		return 0;
	}
	if (IS_ERR(file))
		sfu_object_set_supplied(request->object, NULL, SFRAME_ERR_READ, request->uid);
	else
		fput(file);
	put_unused_fd(fd);
	/* A lease gives EAGAIN, which here would mean an empty queue. */
	return err == -EAGAIN ? -EBUSY : err;
}

static long hand_out(struct sfu_client *client, struct sfu_request *request,
		     struct sframe_request __user *user)
{
	int err = request->path.dentry ? write_request_with_fd(request, user) :
					 write_request(request, -1, user);

	if (err)
		sfu_request_finish(request, SFU_ASK_FAILED);
	else
		sfu_request_park(client, request);
	return err;
}

static long next_request(struct sfu_client *client, struct sframe_request __user *user)
{
	struct sfu_request *request;
	bool missed = false;
	u64 unused;
	int err;

	err = read_request_args(user, &unused);
	if (err)
		return err;
	request = sfu_request_next(client, &missed);
	if (missed)
		sfu_update_scan(SFU_SCAN_MISSED_REQUESTS);
	return IS_ERR(request) ? PTR_ERR(request) : hand_out(client, request, user);
}

static struct sfu_request *request_for(const struct sfu_origin *origin)
{
	struct sfu_object *object = sfu_load(origin, current_uid());
	struct sfu_request *request;

	if (IS_ERR(object))
		return ERR_CAST(object);
	request = sfu_request_create(object, origin->file, current_uid());
	sfu_object_put(object);
	return request ?: ERR_PTR(-ENOMEM);
}

static long request_at(struct sfu_client *client, struct sframe_request __user *user)
{
	struct sfu_request *request;
	struct vm_area_struct *vma;
	struct sfu_origin origin;
	u64 address;
	bool found;
	int err;

	err = read_request_args(user, &address);
	if (err)
		return err;
	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, address);
	found = vma && sfu_origin_of(vma, &origin);
	if (found && origin.file)
		get_file(origin.file);
	mmap_read_unlock(current->mm);
	if (!found)
		return -ENOENT;

	request = request_for(&origin);
	if (origin.file)
		fput(origin.file);
	return IS_ERR(request) ? PTR_ERR(request) : hand_out(client, request, user);
}

static int answer(struct sfu_request *request, struct sframe_supply *supply)
{
	struct sfu_object *object = request->object;
	struct dentry *dentry = request->path.dentry;
	int err;

	if (dentry && !sfu_identity_is_current(&object->identity, d_real_inode(dentry))) {
		supply->error = SFRAME_ERR_CHANGED;
		sfu_object_set_supplied(object, NULL, SFRAME_ERR_CHANGED, request->uid);
		return 0;
	}
	err = sfu_load_supplied(object, supply, request->uid);

	/* Processes that mapped the file while it was fresh, or before a chmod, need it too. */
	if (!err && !supply->error && !request->for_daemon && sfu_object_has_rival(object)) {
		sfu_update_scan(SFU_SCAN_ALL);
		sfu_update_settle();
	}
	return err;
}

static long supply_table(struct sfu_client *client, struct sframe_supply __user *user)
{
	enum sfu_request_state outcome = SFU_ANSWERED;
	struct sfu_request *request;
	struct sframe_supply supply;
	int err = 0;

	if (copy_from_user(&supply, user, sizeof(supply)))
		return -EFAULT;
	if (memchr_inv(supply.reserved, 0, sizeof(supply.reserved)))
		return -EINVAL;
	request = sfu_request_claim(client, supply.cookie);
	if (!request)
		return -ENOENT;

	supply.error = SFRAME_ERR_OK;
	supply.error_offset = 0;
	supply.bad_functions = 0;
	if (supply.size)
		err = answer(request, &supply);
	if (err || sframe_error_is_transient(supply.error))
		outcome = SFU_ASK_FAILED;
	sfu_request_finish(request, outcome);
	if (!err && copy_to_user(user, &supply, sizeof(supply)))
		err = -EFAULT;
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
		return attach(client);
	case SFRAME_IOC_NEXT_REQUEST:
		return next_request(client, user);
	case SFRAME_IOC_REQUEST_AT:
		return request_at(client, user);
	case SFRAME_IOC_SUPPLY:
		return supply_table(client, user);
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
	client = kmalloc(sizeof(*client), GFP_KERNEL);
	if (!client)
		return -ENOMEM;
	INIT_LIST_HEAD(&client->taken);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int control_release(struct inode *inode, struct file *file)
{
	sfu_request_close_client(file->private_data);
	kfree(file->private_data);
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

int sfu_control_init(void)
{
	return misc_register(&control_device);
}

void sfu_control_exit(void)
{
	misc_deregister(&control_device);
}
