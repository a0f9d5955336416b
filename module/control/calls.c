// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include <sframe/version.h>

#include "compat.h"
#include "control/calls.h"
#include "control/stand_in.h"
#include "files/budget.h"
#include "files/loader.h"
#include "files/pending.h"
#include "files/wait.h"
#include "jit.h"
#include "mm/process.h"
#include "mm/spaces.h"
#include "mm/update.h"
#include "sample.h"

/* Each call works on a copy of its argument. */
struct call {
	union {
		struct sframe_version version;
		struct sframe_status status;
		struct sframe_file_info info;
		struct sframe_open open;
		struct sframe_answer answer;
		struct sframe_drop drop;
		struct sframe_sampled sampled;
		struct sframe_region region;
	};
	/* Becomes the descriptor @open.fd once the caller has been told that number. */
	struct file *stand_in;
};

static int get_status(struct sframe_status *status)
{
	/* A load offers its file to the daemon before it ends, so in this order no work goes unseen. */
	sfu_update_status(status);
	sfu_sample_status(status);
	sfu_jit_status(status);
	mutex_lock(&sfu_files_lock);
	sfu_pending_status(status);
	sfu_wait_status(status);
	sfu_load_status(status);
	sfu_known_status(status);
	sfu_budget_status(status);
	mutex_unlock(&sfu_files_lock);
	return 0;
}

static int describe_file(struct sframe_file_info *info, bool is_news)
{
	struct sfu_file *file;

	mutex_lock(&sfu_files_lock);
	file = is_news ? sfu_pending_take_news() : sfu_known_from(info->id);
	if (file)
		sfu_file_describe(file, info);
	mutex_unlock(&sfu_files_lock);
	return file ? 0 : -ENOENT;
}

static struct sfu_file *find_file(u64 id)
{
	struct sfu_file *file = sfu_known_from(id);

	return file && file->id == id ? file : NULL;
}

/* Takes over both references. */
static int open_file(struct call *call, struct sfu_file *file, struct sfu_hold *hold)
{
	struct sframe_open *open = &call->open;
	struct file *stand_in;
	unsigned int i;

	mutex_lock(&sfu_files_lock);
	sfu_file_describe(file, &open->file);
	open->num_segments = file->own.code.num_segments;
	for (i = 0; i < open->num_segments; i++) {
		open->segments[i].offset = file->own.code.segments[i].offset;
		open->segments[i].size = file->own.code.segments[i].size;
	}
	mutex_unlock(&sfu_files_lock);
	BUILD_BUG_ON(ARRAY_SIZE(open->segments) != SFRAME_MAX_SEGMENTS);

	stand_in = sfu_stand_in_create(file, hold);
	if (IS_ERR(stand_in))
		return PTR_ERR(stand_in);
	open->fd = get_unused_fd_flags(O_CLOEXEC);
	if (open->fd < 0) {
		fput(stand_in);
		return open->fd;
	}
	call->stand_in = stand_in;
	return 0;
}

static int open_pending(struct call *call)
{
	struct sfu_hold *hold = NULL;
	struct sfu_file *file;

	mutex_lock(&sfu_files_lock);
	file = find_file(call->open.file.id);
	if (file && !list_empty(&file->pending))
		hold = sfu_hold_get(sfu_file_get(file)->hold);
	else
		file = NULL;
	mutex_unlock(&sfu_files_lock);
	return file ? open_file(call, file, hold) : -ENOENT;
}

static struct mm_struct *get_mm_of(pid_t pid, kuid_t *uid)
{
	struct task_struct *task;
	struct mm_struct *mm;

	rcu_read_lock();
	task = get_pid_task(find_vpid(pid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!task)
		return NULL;
	*uid = task_uid(task);
	mm = get_task_mm(task);
	put_task_struct(task);
	return mm;
}

static int open_at(struct call *call)
{
	struct sfu_file *file;
	struct sfu_hold *hold;
	struct mm_struct *mm;
	kuid_t uid;

	mm = get_mm_of(call->open.pid, &uid);
	if (!mm)
		return -ENOENT;
	file = sfu_process_file_at(mm, call->open.address, uid, call->open.changed_id, &hold);
	mmput(mm);
	return IS_ERR(file) ? PTR_ERR(file) : open_file(call, file, hold);
}

static int take_answer(struct sframe_answer *answer)
{
	struct file *stand_in;
	int err;

	if ((answer->flags & ~SFRAME_ANSWER_KEEP) || answer->error >= SFRAME_FIRST_TABLE_ERROR ||
	    !uid_valid(make_kuid(&init_user_ns, answer->payer)))
		return -EINVAL;
	stand_in = fget(answer->fd);
	if (!stand_in)
		return -EBADF;
	err = sfu_stand_in_answer(stand_in, answer);
	fput(stand_in);
	return err;
}

static int drop_file(const struct sframe_drop *drop)
{
	struct sfu_file *file;

	mutex_lock(&sfu_files_lock);
	file = find_file(drop->id);
	/* A file that was mapped again after the daemon decided stays, as it may be readable now. */
	if (file && !file->is_news && sfu_pending_remove(file)) {
		WRITE_ONCE(file->answered, !!drop->is_final);
		if (file->supply_error == SFRAME_ERR_GONE)
			sfu_pending_count_given_up(SFRAME_GIVEN_UP_GONE, file->path);
	}
	mutex_unlock(&sfu_files_lock);
	return 0;
}

static int next_sampled(struct sframe_sampled *sampled)
{
	pid_t global;

	/* The caller's namespace may not show every process. */
	do {
		global = sfu_spaces_take_sampled(&sampled->cursor);
		sampled->was_inexact = global < 0;
		rcu_read_lock();
		sampled->pid = pid_vnr(find_pid_ns(abs(global), &init_pid_ns));
		rcu_read_unlock();
		cond_resched();
	} while (global && !sampled->pid);
	return global ? 0 : -ENOENT;
}

static int next_doubt(struct sframe_region *region)
{
	struct mm_struct *mm;
	kuid_t uid;
	int err;

	mm = get_mm_of(region->pid, &uid);
	if (!mm)
		return -ENOENT;
	err = sfu_process_next_doubt(mm, uid, region);
	mmput(mm);
	return err;
}

static int set_region(struct sframe_region *region)
{
	struct sfu_code code = { region->start, region->end, region->offset - region->start };
	int result = -ENOENT;
	struct mm_struct *mm;
	kuid_t uid;

	mutex_lock(&sfu_files_lock);
	code.file = find_file(region->file_id);
	if (code.file)
		sfu_file_get(code.file);
	mutex_unlock(&sfu_files_lock);

	mm = code.file || !region->file_id ? get_mm_of(region->pid, &uid) : NULL;
	if (mm) {
		result = sfu_process_set_region(mm, &code, region->flags & SFRAME_REGION_DIFFERS);
		mmput(mm);
	}
	if (code.file)
		sfu_file_put(code.file);
	region->flags = result > 0 ? SFRAME_REGION_IS_NEWS : 0;
	return min(result, 0);
}

static int dispatch(unsigned int command, struct call *call)
{
	switch (command) {
	case SFRAME_IOC_VERSION:
		strscpy(call->version.text, SFRAME_UNWIND_VERSION, sizeof(call->version.text));
		return 0;
	case SFRAME_IOC_STATUS:
		return get_status(&call->status);
	case SFRAME_IOC_FILE_INFO:
		return describe_file(&call->info, false);
	case SFRAME_IOC_NEXT_NEWS:
		return describe_file(&call->info, true);
	case SFRAME_IOC_OPEN_PENDING:
		return open_pending(call);
	case SFRAME_IOC_OPEN_AT:
		return open_at(call);
	case SFRAME_IOC_ANSWER:
		return take_answer(&call->answer);
	case SFRAME_IOC_DROP:
		return drop_file(&call->drop);
	case SFRAME_IOC_NEXT_SAMPLED:
		return next_sampled(&call->sampled);
	case SFRAME_IOC_NEXT_DOUBT:
		return next_doubt(&call->region);
	case SFRAME_IOC_SET_REGION:
		return set_region(&call->region);
	default:
		return -ENOTTY;
	}
}

long sfu_call(unsigned int command, void __user *argument)
{
	size_t size = _IOC_SIZE(command);
	struct call *call;
	int err;

	if (_IOC_TYPE(command) != SFRAME_IOC_TYPE || size > offsetof(struct call, stand_in))
		return -ENOTTY;
	call = kzalloc(sizeof(*call), GFP_KERNEL);
	if (!call)
		return -ENOMEM;
	if ((_IOC_DIR(command) & _IOC_WRITE) && copy_from_user(call, argument, size))
		err = -EFAULT;
	else
		err = dispatch(command, call);
	if (!err && (_IOC_DIR(command) & _IOC_READ) && copy_to_user(argument, call, size))
		err = -EFAULT;

	if (call->stand_in && err) {
		put_unused_fd(call->open.fd);
		fput(call->stand_in);
	} else if (call->stand_in) {
		fd_install(call->open.fd, call->stand_in);
	}
	kfree(call);
	return err;
}
