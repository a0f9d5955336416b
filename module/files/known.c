// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "compat.h"
#include "files/budget.h"
#include "files/known.h"
#include "files/pending.h"

static DEFINE_HASHTABLE(by_identity, 14);
static DEFINE_XARRAY_ALLOC1(by_id);
static u32 next_id;
static u64 num_files, num_evictions;

/* A FUSE server chooses most of an identity, and could otherwise make one chain long. */
static siphash_key_t hash_secret;

static u64 hash_of(const struct sfu_identity *identity)
{
	return siphash(identity, sizeof(*identity), &hash_secret);
}

static struct sfu_file *watched_file(struct sfu_watch *watch)
{
	return watch ? container_of(watch, struct sfu_file, watch) : NULL;
}

/* Accepts NULL. Returns how many bytes it has freed. */
static size_t free_file(struct sfu_usage *usage)
{
	struct sfu_file *file;
	size_t bytes;

	lockdep_assert_held(&sfu_files_lock);
	if (!usage)
		return 0;
	file = container_of(usage, struct sfu_file, usage);
	bytes = usage->bytes;
	if (sfu_pending_remove(file) && !sfu_file_is_doomed(file))
		sfu_pending_count_given_up(SFRAME_GIVEN_UP_EVICTED, file->path);
	hash_del(&file->by_identity);
	sfu_watch_clear(&file->watch);
	xa_erase(&by_id, file->id);
	num_files--;
	sfu_file_free_table(file);
	sfu_budget_uncharge(usage->owner, bytes);
	kfree_rcu(file, rcu);
	return bytes;
}

static void doom(struct sfu_file *file)
{
	hash_del(&file->by_identity);
	sfu_file_update_worth(file);
}

/* munmap has no hook, so a file whose inode is gone can still be listed. It needs no table. */
static void bury(struct sfu_file *file)
{
	doom(file);
	sfu_file_set_table(file, NULL, file->usage.owner);
	if (sfu_pending_remove(file))
		sfu_pending_count_given_up(SFRAME_GIVEN_UP_GONE, file->path);
}

static void tidy(struct work_struct *work)
{
	struct sfu_file *dead;
	bool freed;

	do {
		mutex_lock(&sfu_files_lock);
		dead = watched_file(sfu_watch_take_dead());
		if (dead)
			bury(dead);
		sfu_usage_collect();
		freed = free_file(sfu_usage_take_oldest(SFU_DOOMED));
		mutex_unlock(&sfu_files_lock);
		cond_resched();
	} while (dead || freed);
}

/* Does under the lock what a hook or a last put could not. */
static DECLARE_WORK(tidy_work, tidy);

void sfu_file_put(struct sfu_file *file)
{
	if (sfu_usage_put(&file->usage))
		queue_work(system_highpri_wq, &tidy_work);
}

void sfu_known_inode_ends(const struct inode *inode)
{
	if (sfu_watch_inode_ends(inode))
		queue_work(system_highpri_wq, &tidy_work);
}

static bool is_limit(enum sframe_error error)
{
	return error == SFRAME_ERR_USER_LIMIT || error == SFRAME_ERR_TOTAL_LIMIT;
}

enum sframe_error sfu_known_charge(kuid_t uid, size_t bytes)
{
	enum sframe_error error;

	lockdep_assert_held(&sfu_files_lock);
	sfu_usage_collect();
	while (is_limit(error = sfu_budget_charge(uid, bytes))) {
		/* Nothing is evicted for what would still not fit. */
		if (!sfu_budget_could_hold(uid, bytes) && !sfu_budget_is_overdrawn(uid))
			break;
		/* Users at their own limit evict only what is theirs. */
		if (!free_file(error == SFRAME_ERR_USER_LIMIT ? sfu_usage_take_oldest_of(uid) :
								sfu_usage_take_oldest(SFU_KEPT)))
			break;
		num_evictions++;
		cond_resched();
	}
	if (is_limit(error)) {
		sfu_budget_count_refusal();
		pr_notice_ratelimited("a memory limit was reached; see sframectl status\n");
	}
	return error;
}

size_t sfu_known_reclaim(size_t bytes)
{
	size_t freed = 0, one;

	/* Reclaim can begin in an allocation that is made under the lock. */
	if (!mutex_trylock(&sfu_files_lock))
		return 0;
	sfu_usage_collect();
	while (freed < bytes && (one = free_file(sfu_usage_take_oldest(SFU_CACHED)))) {
		freed += one;
		num_evictions++;
	}
	mutex_unlock(&sfu_files_lock);
	return freed;
}

static bool has_identity(const struct sfu_file *file, const struct sfu_identity *identity)
{
	const u64 *own = (const u64 *)&file->identity, *other = (const u64 *)identity;
	unsigned int i;

	/* The kernel's memcmp() can take a byte at a time, and each exec comes here. */
	for (i = 0; i < sizeof(*identity) / sizeof(*own); i++) {
		if (own[i] != other[i])
			return false;
	}
	return true;
}

struct sfu_file *sfu_known_peek(const struct inode *inode, const struct sfu_identity *identity)
{
	struct sfu_file *file;

	rcu_read_lock();
	file = watched_file(sfu_watch_of(inode));
	if (file && (!has_identity(file, identity) || !sfu_usage_try_get(&file->usage)))
		file = NULL;
	rcu_read_unlock();
	return file;
}

static void watch_inode(struct sfu_file *file, const struct inode *inode)
{
	struct sfu_file *earlier = inode ? watched_file(sfu_watch_set(&file->watch, inode)) : NULL;

	if (earlier) {
		doom(earlier);
		queue_work(system_highpri_wq, &tidy_work);
	}
}

struct sfu_file *sfu_known_find(const struct inode *inode, const struct sfu_identity *identity)
{
	struct sfu_file *file;

	lockdep_assert_held(&sfu_files_lock);
	hash_for_each_possible(by_identity, file, by_identity, hash_of(identity)) {
		if (has_identity(file, identity)) {
			watch_inode(sfu_file_get(file), inode);
			return file;
		}
	}
	return NULL;
}

struct sfu_file *sfu_known_create(const struct inode *inode, const struct sfu_identity *identity,
				  const void *image, const char *path, kuid_t uid)
{
	size_t bytes = sfu_file_record_bytes(path);
	struct sfu_file *file;

	if (sfu_known_charge(uid, bytes))
		return NULL;
	file = kzalloc(bytes, GFP_KERNEL | __GFP_NOWARN);
	if (!file || xa_alloc_cyclic(&by_id, &file->id, file, xa_limit_32b, &next_id,
				     GFP_KERNEL | __GFP_NOWARN) < 0) {
		kfree(file);
		sfu_budget_uncharge(uid, bytes);
		return NULL;
	}
	file->identity = *identity;
	file->image = image;
	file->other_user = uid;
	sfu_usage_init(&file->usage, uid, bytes);
	INIT_LIST_HEAD(&file->pending);
	memcpy(file->path, path, strlen(path));
	hash_add(by_identity, &file->by_identity, hash_of(identity));
	num_files++;
	watch_inode(file, inode);
	return file;
}

struct sfu_file *sfu_known_from(u64 id)
{
	unsigned long index = id;

	lockdep_assert_held(&sfu_files_lock);
	return xa_find(&by_id, &index, ULONG_MAX, XA_PRESENT);
}

void sfu_known_status(struct sframe_status *status)
{
	lockdep_assert_held(&sfu_files_lock);
	status->files = num_files;
	status->tables = sfu_file_count_tables();
	status->evictions = num_evictions;
}

void sfu_known_init(void)
{
	get_random_bytes(&hash_secret, sizeof(hash_secret));
}

void sfu_known_exit(void)
{
	cancel_work_sync(&tidy_work);
	mutex_lock(&sfu_files_lock);
	sfu_usage_collect();
	while (free_file(sfu_usage_take_oldest(SFU_KEPT)))
		cond_resched();
	WARN_ONCE(num_files, "%llu files are still in use\n", num_files);
	sfu_budget_exit();
	mutex_unlock(&sfu_files_lock);
	xa_destroy(&by_id);
}
