// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "control/stand_in.h"
#include "files/loader.h"

struct stand_in {
	struct sfu_file *file;
	struct sfu_source source;
	u32 edition;		/* the file's, when this was made */
	atomic_t readers;
	enum sframe_error read_error;
};

static ssize_t stand_in_read(struct kiocb *kiocb, struct iov_iter *to)
{
	struct stand_in *stand_in = kiocb->ki_filp->private_data;
	loff_t file_size = stand_in->file->identity.size;
	enum sframe_error error = SFRAME_ERR_GONE;
	size_t size;

	if (kiocb->ki_pos >= file_size)
		return 0;
	iov_iter_truncate(to, file_size - kiocb->ki_pos);
	size = iov_iter_count(to);
	atomic_inc(&stand_in->readers);
	if (stand_in->source.hold || stand_in->source.image)
		error = sfu_read(&stand_in->source, kiocb->ki_pos, to);
	atomic_dec(&stand_in->readers);
	if (error) {
		/* The reader may go on without these bytes, so its table must not be believed. */
		WRITE_ONCE(stand_in->read_error, error);
		return error == SFRAME_ERR_READ ? -EIO : -ESTALE;
	}
	kiocb->ki_pos += size;
	return size;
}

static loff_t stand_in_seek(struct file *open_file, loff_t offset, int whence)
{
	const struct stand_in *stand_in = open_file->private_data;

	return fixed_size_llseek(open_file, offset, whence, stand_in->file->identity.size);
}

static __poll_t stand_in_poll(struct file *open_file, poll_table *wait)
{
	struct stand_in *stand_in = open_file->private_data;

	return atomic_read(&stand_in->readers) ? 0 : EPOLLIN | EPOLLRDNORM;
}

static int stand_in_release(struct inode *inode, struct file *open_file)
{
	struct stand_in *stand_in = open_file->private_data;

	sfu_hold_put(stand_in->source.hold);
	sfu_file_put(stand_in->file);
	kfree(stand_in);
	return 0;
}

static const struct file_operations stand_in_fops = {
	.owner = THIS_MODULE,
	.read_iter = stand_in_read,
	.llseek = stand_in_seek,
	.poll = stand_in_poll,
	.release = stand_in_release,
};

struct file *sfu_stand_in_create(struct sfu_file *file, struct sfu_hold *hold)
{
	struct stand_in *stand_in = kzalloc(sizeof(*stand_in), GFP_KERNEL);
	struct file *open_file = ERR_PTR(-ENOMEM);

	if (stand_in)
		open_file = anon_inode_getfile("[sframe-file]", &stand_in_fops, stand_in, O_RDONLY);
	if (IS_ERR(open_file)) {
		kfree(stand_in);
		sfu_hold_put(hold);
		sfu_file_put(file);
		return open_file;
	}
	open_file->f_mode |= FMODE_PREAD | FMODE_LSEEK;
	stand_in->file = file;
	stand_in->source = (struct sfu_source){
		.identity = &file->identity,
		.image = file->image,
		.hold = hold,
		.reader = open_file->f_cred,
	};
	mutex_lock(&sfu_files_lock);
	stand_in->edition = file->edition;
	mutex_unlock(&sfu_files_lock);
	return open_file;
}

int sfu_stand_in_answer(struct file *open_file, struct sframe_answer *answer)
{
	struct stand_in *stand_in = open_file->private_data;
	enum sframe_error read_error;

	if (open_file->f_op != &stand_in_fops)
		return -EBADF;
	read_error = READ_ONCE(stand_in->read_error);
	/* Killing a parser can fail its read, which is then not the cause. */
	if (read_error && (read_error != SFRAME_ERR_READ || !sframe_error_is_transient(answer->error)))
		answer->error = read_error;
	sfu_load_answer(stand_in->file, stand_in->edition, answer);
	return 0;
}
