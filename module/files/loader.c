// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a new mapping does depends on two flags of its file:
 *
 *   fresh  loaded
 *   no     no       Nobody has read the table yet, or that failed for a cause that can
 *                   pass. The task reads it, or leaves a large one to a worker.
 *   no     yes      To read it again would give the same result, so nobody does.
 *   yes    either   The contents can change with no trace in the file's identity. Each
 *                   mapping reads it again, and so does a worker once it has settled.
 *
 * Loads of one file can overlap. apply() decides whose result counts.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "busy.h"
#include "compat.h"
#include "core/decode.h"
#include "files/budget.h"
#include "files/compiler.h"
#include "files/known.h"
#include "files/loader.h"
#include "files/pending.h"
#include "files/wait.h"
#include "losses.h"
#include "workers.h"

/* A table of this size compiles in a few milliseconds. */
#define SMALL_TABLE_BYTES	SZ_64K
/* A worker that started at once could take the CPU from the task that it is meant to spare. */
#define JOB_DELAY		2

/* One attempt to read a file's own table. */
struct load {
	struct sfu_file *file;
	struct sfu_source source;
	kuid_t uid;
	u32 number;
	bool is_fresh;		/* when it began */
	bool is_left;		/* to a worker, since the table is large */
	struct sfu_own own;
};

/*
 * A load that a worker does. The worker owns it, with its references to the file and
 * the hold. Each user has a job of their own, so that none depends on another's
 * memory limit or waits behind another's workers.
 */
struct job {
	struct delayed_work work;
	struct hlist_node node;	/* among the file's jobs */
	unsigned int period;	/* see busy.h */
	bool is_wanted;		/* a task has left the file to it since it last began to read */
	struct load load;
};

static atomic_t num_jobs;
static u64 num_refusals;	/* under sfu_files_lock */

bool sfu_load_is_needed(const struct sfu_file *file, const struct file *open_file)
{
	/* Pairs with the release in apply(), so that the table is in force for the first sample. */
	return !smp_load_acquire(&file->loaded) || READ_ONCE(file->fresh) ||
	       sfu_pending_is_wanted(file) ||
	       (open_file && mapping_writably_mapped(open_file->f_mapping));
}

static void count_refusal(enum sframe_error error)
{
	lockdep_assert_held(&sfu_files_lock);
	if (error == SFRAME_ERR_TOO_LARGE)
		sfu_budget_count_refusal();
	else if (error >= SFRAME_FIRST_TABLE_ERROR || error == SFRAME_ERR_SEGMENT_BOUNDS)
		num_refusals++;
	else
		return;
	/* The log may be open to all, so it names no file. */
	pr_notice_ratelimited("a table was refused; see sframectl status\n");
}

/* Whether the limit that refused the last attempt would refuse @uid too. */
static bool is_hopeless(const struct sfu_file *file, kuid_t uid)
{
	sfu_usage_collect();
	if (file->own.too_large_for)
		return sfu_max_file_bytes() <= file->own.too_large_for;
	return file->own.needs && !sfu_budget_could_hold(uid, file->own.needs);
}

static struct job *find_job(const struct load *load)
{
	struct job *job;

	lockdep_assert_held(&sfu_files_lock);
	hlist_for_each_entry(job, &load->file->jobs, node) {
		if (uid_eq(job->load.uid, load->uid) &&
		    (load->file->image || sfu_hold_has_inode(job->load.source.hold)))
			return job;
	}
	return NULL;
}

/* False if there is nothing to gain from reading the file now. */
static bool begin(struct load *load, enum sfu_patience patience)
{
	struct sfu_file *file = load->file;

	lockdep_assert_held(&sfu_files_lock);
	if (load->is_fresh)
		WRITE_ONCE(file->fresh, true);
	if (!file->fresh) {
		if (file->loaded)
			return false;
		if (is_hopeless(file, load->uid)) {
			sfu_budget_count_refusal();
			return false;
		}
	}
	load->is_left = patience == SFU_READ_NOTHING ||
			(patience == SFU_READ_SMALL && !file->fresh && find_job(load));
	if (load->is_left)
		return false;
	load->number = ++file->last_load;
	return true;
}

/* All that was known of a fresh file may be about contents that it no longer has. */
static void begin_new_edition(struct sfu_file *file)
{
	file->edition++;
	file->supplied = false;
	file->kept = false;
	file->has_worn_out_wait = false;
	file->supply_error = SFRAME_ERR_OK;
	WRITE_ONCE(file->digest, 0);
	WRITE_ONCE(file->runtime.kind, 0);
	WRITE_ONCE(file->answered, false);
	sfu_pending_remove(file);
}

/* Returns @table if the file does not take it. */
static struct sframe_table *apply(struct load *load, struct sframe_table *table)
{
	enum sframe_error error = load->own.refusal.error;
	bool is_transient = sframe_error_is_transient(error);
	struct sfu_file *file = load->file;

	lockdep_assert_held(&sfu_files_lock);
	/* Of several loads, the first to succeed counts. For a fresh file it is the last to begin. */
	if (file->fresh ? (s32)(load->number - file->applied_load) < 0 : file->loaded)
		return table;
	/* A worker that fails to confirm a task's reading has learnt nothing against it. */
	if (file->fresh && is_transient && load->source.hold && sfu_file_locked_table(file))
		return table;

	file->applied_load = load->number;
	if (is_transient && !load->own.code.abi)
		load->own.code = file->own.code;
	file->own = load->own;
	count_refusal(error);
	if (file->fresh)
		begin_new_edition(file);
	if (file->fresh || (table && !file->supplied)) {
		sfu_file_set_table(file, table, load->uid);
		table = NULL;
	}
	/* Root can raise max_file_bytes, so a table that was too large may fit later. */
	smp_store_release(&file->loaded,
			  !is_transient && error != SFRAME_ERR_TOO_LARGE && !load->is_left);
	if (!load->is_fresh && load->number == file->last_load)
		WRITE_ONCE(file->fresh, false);
	return table;
}

static void run(struct load *load, enum sfu_patience patience)
{
	u64 limit = sfu_max_file_bytes();
	u64 max_bytes = patience == SFU_READ_ALL ? limit : min_t(u64, limit, SMALL_TABLE_BYTES);
	struct inode *inode = load->file->image ? ERR_PTR(-ENOENT) : sfu_source_lock(&load->source);
	bool may_be_written = false, has_begun;
	struct sframe_table *table;

	load->is_fresh = false;
	load->is_left = false;
	if (!IS_ERR(inode)) {
		load->is_fresh = sfu_is_fresh(inode);
		may_be_written = load->is_fresh || inode_is_open_for_write(inode);
		sfu_source_unlock(&load->source, inode);
	}
	mutex_lock(&sfu_files_lock);
	has_begun = begin(load, patience);
	mutex_unlock(&sfu_files_lock);
	if (!has_begun)
		return;

	table = sfu_compile_own(&load->source, may_be_written, max_bytes, load->uid, &load->own);
	load->is_left = load->own.too_large_for && max_bytes < limit;
	if (load->is_left) {
		load->own.refusal = (struct sframe_refusal){};
		load->own.too_large_for = 0;
	}
	mutex_lock(&sfu_files_lock);
	table = apply(load, table);
	mutex_unlock(&sfu_files_lock);
	sfu_discard_table(table, load->uid);
}

static bool offer(const struct load *load)
{
	struct sfu_file *file = load->file;

	lockdep_assert_held(&sfu_files_lock);
	if (file->own.code.abi)
		return sfu_pending_add(file, &load->source, load->uid);
	/* No daemon can do anything for a file that is not a program for this machine. */
	WRITE_ONCE(file->answered, file->loaded);
	return true;
}

/* Without its program headers a file cannot be offered, so only a scan can bring it back. */
static bool has_failed_early(const struct sfu_file *file)
{
	enum sframe_error error = file->own.refusal.error;

	return !file->own.code.abi && (error == SFRAME_ERR_READ || error == SFRAME_ERR_NO_MEMORY);
}

static void queue_job(struct job *job, unsigned long delay)
{
	job->period = sfu_busy_begin();
	queue_delayed_work(sfu_workers_for(job->load.uid), &job->work, delay);
}

static void run_job(struct work_struct *work)
{
	struct job *job = container_of(to_delayed_work(work), struct job, work);
	struct sfu_file *file = job->load.file;
	unsigned int period = job->period;
	bool runs_again;

	mutex_lock(&sfu_files_lock);
	job->is_wanted = false;
	mutex_unlock(&sfu_files_lock);
	run(&job->load, SFU_READ_ALL);

	mutex_lock(&sfu_files_lock);
	/* A task that came during the read may have seen newer contents than the worker has. */
	runs_again = job->is_wanted && (file->fresh || !file->loaded);
	if (runs_again) {
		queue_job(job, JOB_DELAY);
	} else {
		hlist_del(&job->node);
		if (!offer(&job->load) || has_failed_early(file))
			sfu_losses_add();
		sfu_wait_wake(file);
	}
	mutex_unlock(&sfu_files_lock);

	if (!runs_again) {
		sfu_hold_put(job->load.source.hold);
		sfu_file_put(file);
		kfree(job);
		/* Whoever sees no job must also see the file that this one has offered. */
		atomic_dec_return_release(&num_jobs);
	}
	sfu_busy_end(period);
}

static bool leave_to_worker(const struct load *load)
{
	struct file *open_file = load->source.open_file;
	struct job *job = find_job(load);
	unsigned long delay = JOB_DELAY;

	if (job) {
		job->is_wanted = true;
		return true;
	}
	job = kzalloc(sizeof(*job), GFP_KERNEL | __GFP_NOWARN);
	if (!job)
		return false;
	job->load.source.identity = load->source.identity;
	job->load.source.image = load->source.image;
	if (open_file) {
		delay = max(delay, sfu_jiffies_until_ctime_is_past(file_inode(open_file)));
		job->load.source.hold = sfu_hold_create(file_inode(open_file), load->uid);
		if (!job->load.source.hold) {
			kfree(job);
			return false;
		}
	}
	job->load.file = sfu_file_get(load->file);
	job->load.uid = load->uid;
	hlist_add_head(&job->node, &load->file->jobs);
	atomic_inc(&num_jobs);
	INIT_DELAYED_WORK(&job->work, run_job);
	queue_job(job, delay);
	return true;
}

bool sfu_load(struct sfu_file *file, struct file *open_file, kuid_t uid, enum sfu_patience patience)
{
	/* It is too large for the stack. */
	struct load *load = kmalloc(sizeof(*load), GFP_KERNEL | __GFP_NOWARN);
	bool done;

	if (!load)
		return false;
	load->file = file;
	load->source = (struct sfu_source){ &file->identity, file->image, open_file };
	load->uid = uid;
	run(load, patience);

	mutex_lock(&sfu_files_lock);
	/* A fresh file is read again once it has settled, and only then offered to the daemon. */
	done = load->is_left || file->fresh ? leave_to_worker(load) : offer(load);
	mutex_unlock(&sfu_files_lock);
	kfree(load);
	return done;
}

void sfu_load_forget(struct sfu_file *file)
{
	mutex_lock(&sfu_files_lock);
	WRITE_ONCE(file->fresh, true);
	mutex_unlock(&sfu_files_lock);
}

static struct sframe_table *compile_answer(struct sfu_file *file, struct sframe_answer *answer,
					   kuid_t payer)
{
	struct sframe_code *code = kmalloc(sizeof(*code), GFP_KERNEL | __GFP_NOWARN);
	struct sframe_table *table;

	if (!code) {
		answer->error = SFRAME_ERR_NO_MEMORY;
		return NULL;
	}
	mutex_lock(&sfu_files_lock);
	*code = file->own.code;
	mutex_unlock(&sfu_files_lock);
	table = sfu_compile_supplied(code, payer, answer);
	kfree(code);
	return table;
}

static void set_runtime(struct sfu_file *file, const struct sframe_runtime *runtime)
{
	file->runtime.has_stepper = runtime->has_stepper;
	file->runtime.version = runtime->version;
	file->runtime.position = runtime->position;
	memcpy(file->runtime.details, runtime->details, sizeof(runtime->details));
	smp_store_release(&file->runtime.kind, runtime->kind);	/* see sfu_file_has_runtime() */
	sfu_pending_need_scan();
}

void sfu_load_answer(struct sfu_file *file, u32 edition, struct sframe_answer *answer)
{
	kuid_t payer = make_kuid(&init_user_ns, answer->payer);
	struct sframe_table *table = NULL;

	if (!answer->error && answer->size)
		table = compile_answer(file, answer, payer);

	mutex_lock(&sfu_files_lock);
	if (edition != file->edition)
		answer->error = SFRAME_ERR_CHANGED;
	else
		file->supply_error = answer->error;
	count_refusal(answer->error);
	if (!answer->error) {
		if (table) {
			file->supplied = true;
			sfu_file_set_table(file, table, payer);
			table = NULL;
		}
		if (file->supplied && (answer->flags & SFRAME_ANSWER_KEEP))
			sfu_file_keep(file);
		if (answer->digest)
			WRITE_ONCE(file->digest, answer->digest);
		if (answer->runtime.kind && !file->runtime.kind)
			set_runtime(file, &answer->runtime);
		WRITE_ONCE(file->answered, true);
		sfu_pending_remove(file);
	}
	sfu_wait_wake(file);
	mutex_unlock(&sfu_files_lock);
	sfu_discard_table(table, payer);
}

unsigned int sfu_load_count_jobs(void)
{
	return atomic_read_acquire(&num_jobs);
}

void sfu_load_status(struct sframe_status *status)
{
	lockdep_assert_held(&sfu_files_lock);
	status->refusals = num_refusals;
}
