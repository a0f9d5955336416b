// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "control/supply.h"
#include "files/loader.h"
#include "files/recognise.h"
#include "mm/scan.h"

/* A lease must not hold up the open, and a read must leave no trace. */
#define REQUEST_OPEN_FLAGS (O_RDONLY | O_LARGEFILE | O_NONBLOCK | O_NOATIME)

long sfu_supply_attach(struct sfu_client *client)
{
	int err = sfu_request_attach(client);

	if (!err)
		sfu_scan(SFU_SCAN_ALL);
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
	struct sframe_request reply = {
		.cookie = request->cookie,
		.fd = fd,
		.flags = fd < 0 ? SFRAME_REQUEST_VDSO : 0,
	};

	sfu_file_describe_request(request->file, &reply);
	return copy_to_user(user, &reply, sizeof(reply)) ? -EFAULT : 0;
}

/* The client gets an open file of its own, never the one that the process mapped. */
static struct file *open_for_client(const struct sfu_request *request)
{
	int err;

	if (request->loan)
		return sfu_loan_open(request->loan);
	/* dentry_open() checks no permission, and a user's private FUSE mount must refuse root. */
	err = path_permission(&request->path, MAY_READ);
	return err ? ERR_PTR(err) : dentry_open(&request->path, REQUEST_OPEN_FLAGS, current_cred());
}

static int write_request_with_fd(const struct sfu_request *request,
				 struct sframe_request __user *user)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *open_file;
	int err;

	if (fd < 0)
		return fd;
	open_file = open_for_client(request);
	err = IS_ERR(open_file) ? PTR_ERR(open_file) : write_request(request, fd, user);
	if (!err) {
		fd_install(fd, open_file);
		return 0;
	}
	if (IS_ERR(open_file))
		sfu_file_set_supply_error(request->file, SFRAME_ERR_READ);
	else
		fput(open_file);
	put_unused_fd(fd);
	/* A lease gives EAGAIN, which here would mean an empty queue. */
	return err == -EAGAIN ? -EBUSY : err;
}

static long hand_out(struct sfu_client *client, struct sfu_request *request,
		     struct sframe_request __user *user)
{
	int err = request->loan || request->path.dentry ? write_request_with_fd(request, user) :
							  write_request(request, -1, user);

	if (err)
		sfu_request_finish(request, SFU_ASK_FAILED);
	else
		sfu_request_park(client, request);
	return err;
}

/* Unless the client takes loans, the file's path takes the place of the loan. */
static enum sframe_error prepare(struct sfu_request *request, bool lend)
{
	enum sframe_error lapse = sfu_request_check_loan(request);
	struct file *open_file;

	if (lapse || lend || !request->loan)
		return lapse;
	open_file = sfu_loan_get_file(request->loan);
	if (!open_file)
		return SFRAME_ERR_GONE;
	sfu_request_set_opened(request, open_file);
	fput(open_file);
	return SFRAME_ERR_OK;
}

long sfu_supply_next_request(struct sfu_client *client, struct sframe_request __user *user,
			     bool lend)
{
	struct sfu_request *request;
	enum sframe_error lapse;
	u64 unused;
	int err;

	err = read_request_args(user, &unused);
	if (err)
		return err;
	for (;;) {
		bool missed = false;

		request = sfu_request_next(client, &missed);
		if (missed)
			sfu_scan(SFU_SCAN_MISSED_REQUESTS);
		if (IS_ERR(request))
			return PTR_ERR(request);
		lapse = prepare(request, lend);
		if (!lapse)
			return hand_out(client, request, user);
		sfu_file_set_supply_error(request->file, lapse);
		sfu_request_finish(request, SFU_ASK_FAILED);
	}
}

static struct sfu_request *request_for(const struct sfu_origin *origin)
{
	struct sfu_file *file = sfu_load(origin, current_uid());
	struct sfu_request *request;

	if (IS_ERR(file))
		return ERR_CAST(file);
	request = sfu_request_create(file, current_uid());
	sfu_file_put(file);
	if (!request)
		return ERR_PTR(-ENOMEM);
	request->keep = true;
	if (origin->open_file) {
		sfu_request_set_opened(request, origin->open_file);
		request->has_digest = !file->fresh && !sfu_digest_code(origin, file, &request->digest);
	}
	return request;
}

long sfu_supply_request_at(struct sfu_client *client, struct sframe_request __user *user)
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
	if (found && origin.open_file)
		get_file(origin.open_file);
	mmap_read_unlock(current->mm);
	if (!found)
		return -ENOENT;

	request = request_for(&origin);
	if (origin.open_file)
		fput(origin.open_file);
	return IS_ERR(request) ? PTR_ERR(request) : hand_out(client, request, user);
}

/*
 * On older kernels a mapping has the overlay's path. After a copy-up that leads to
 * the mounter's own copy, whose table must not go to the original. A copy-up is
 * never undone, so if the path leads to the mapped inode now, it did at the open.
 */
static bool client_saw_mapped_file(const struct sfu_request *request)
{
	struct inode *inode;

	if (!request->path.dentry)
		return true;
	inode = d_real_inode(request->path.dentry);
	return inode == request->inode &&
	       sfu_identity_is_current(&request->file->identity, inode);
}

/* Why the client cannot have seen the right bytes, or else the failure that it reports. */
static enum sframe_error failure_of(struct sfu_request *request, const struct sframe_supply *supply)
{
	enum sframe_error error = request->loan ? sfu_loan_take_read_error(request->loan) : 0;

	if (!client_saw_mapped_file(request))
		return SFRAME_ERR_CHANGED;
	/* Killing a parser can fail its read, which is then not the cause. */
	if (error == SFRAME_ERR_READ && sframe_error_is_transient(supply->failure))
		return supply->failure;
	return error ?: supply->failure;
}

static int answer(struct sfu_request *request, struct sframe_supply *supply)
{
	struct sfu_file *file = request->file;
	int err;

	supply->error = failure_of(request, supply);
	supply->error_offset = 0;
	supply->bad_functions = 0;
	if (supply->error || !supply->size) {
		sfu_file_set_supply_error(file, supply->error);
		return 0;
	}
	do {
		err = sfu_load_supplied(file, supply, request->uid);
	} while (!err && supply->error == SFRAME_ERR_USER_LIMIT && sfu_request_next_payer(request));

	/* A process that mapped it while fresh, or before a chmod, has another version listed. */
	if (!err && !supply->error && request->keep && sfu_file_other_version_in_use(file))
		sfu_scan_all_and_wait();
	return err;
}

static bool is_clients_failure(u32 failure)
{
	return (failure >= SFRAME_ERR_UNPARSABLE && failure <= SFRAME_ERR_PARSER_CRASHED) ||
	       (failure >= SFRAME_ERR_NO_PARSER && failure <= SFRAME_ERR_STALLED);
}

/* Only a new mapping gives a limit, or a file that has changed, another chance. */
static bool is_worth_retrying(struct sfu_request *request, enum sframe_error error)
{
	return sframe_error_is_transient(error) && error != SFRAME_ERR_USER_LIMIT &&
	       error != SFRAME_ERR_TOTAL_LIMIT && error != SFRAME_ERR_CHANGED &&
	       !sfu_request_check_loan(request);
}

long sfu_supply_table(struct sfu_client *client, struct sframe_supply __user *user)
{
	struct sfu_request *request;
	struct sframe_supply supply;
	int err;

	if (copy_from_user(&supply, user, sizeof(supply)))
		return -EFAULT;
	if (supply.reserved_tail || (supply.flags & ~SFRAME_SUPPLY_RETRY) ||
	    (supply.failure && (supply.size || !is_clients_failure(supply.failure))))
		return -EINVAL;
	request = sfu_request_claim(client, supply.cookie);
	if (!request)
		return -ENOENT;

	err = answer(request, &supply);
	if (!err && !supply.error && request->keep)
		sfu_file_keep(request->file, request->has_digest ? &request->digest : NULL);
	if (supply.flags && !err && is_worth_retrying(request, supply.error)) {
		sfu_request_park(client, request);
	} else {
		bool failed = err || sframe_error_is_transient(supply.error);

		supply.flags = 0;
		sfu_request_finish(request, failed ? SFU_ASK_FAILED : SFU_ANSWERED);
	}
	if (!err && copy_to_user(user, &supply, sizeof(supply)))
		err = -EFAULT;
	return err;
}
