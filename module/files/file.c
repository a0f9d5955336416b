// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "compat.h"
#include "files/budget.h"
#include "files/epoch.h"
#include "files/file.h"

/*
 * Guards all below, and the files' own fields. Reviving an unused file and
 * evicting one both need it. Never held across I/O, a user copy or sfu_alloc().
 */
static DEFINE_MUTEX(files_lock);
static DEFINE_HASHTABLE(by_identity, 14);
static DEFINE_HASHTABLE(by_timeless, 8);
static u64 hash_seed;
static DEFINE_XARRAY_ALLOC1(by_id);
static u32 next_id;
static u64 num_files, num_tables, num_refusals, num_evictions;

static atomic64_t num_given_up;

/* A FUSE server chooses most of an identity. A seeded hash of it all keeps chains short. */
static u64 hash_key(const struct sfu_identity *identity)
{
	return sframe_hash(hash_seed, identity, sizeof(*identity));
}

static u64 timeless_key(const struct sfu_identity *identity)
{
	return sframe_hash(hash_seed, identity, SFU_TIMELESS_BYTES);
}

static struct sfu_file *file_of(struct sfu_watch *watch)
{
	return watch ? container_of(watch, struct sfu_file, watch) : NULL;
}

static bool same_inode(const struct sfu_identity *a, const struct sfu_identity *b)
{
	return a->device == b->device && a->inode == b->inode;
}

static struct sframe_table *locked_table(const struct sfu_file *file)
{
	lockdep_assert_held(&files_lock);
	return rcu_dereference_protected(file->table, true);
}

static size_t file_bytes(const char *path)
{
	return kmalloc_size_roundup(sizeof(struct sfu_file) + strlen(path) + 1);
}

/* Returns its size. A sample can still be reading it, through a list that has just been replaced. */
static size_t remove_file(struct sfu_usage *usage)
{
	struct sframe_table *table;
	struct sfu_file *file;
	size_t bytes;

	if (!usage)
		return 0;
	file = container_of(usage, struct sfu_file, usage);
	table = locked_table(file);
	bytes = usage->bytes;
	hash_del(&file->by_identity);
	hash_del(&file->by_timeless);
	sfu_watch_clear(&file->watch);
	xa_erase(&by_id, file->id);
	num_files--;
	if (table)
		num_tables--;
	/* Reclaim has to see the memory now, or it goes on to the OOM killer. */
	if (sfu_usage_may_have_readers(usage))
		sfu_free_evicted(table);
	else
		sfu_free(table);
	sfu_budget_uncharge(file->creator, file_bytes(file->path));
	kfree_rcu(file, rcu);
	return bytes;
}

size_t sfu_file_evict(kuid_t uid, enum sfu_shortage shortage)
{
	size_t bytes;

	/* Reclaim can begin in an allocation that is made under the lock. */
	if (shortage != SFU_SYSTEM_SHORT)
		mutex_lock(&files_lock);
	else if (!mutex_trylock(&files_lock))
		return 0;
	if (shortage == SFU_USER_SHORT)
		bytes = remove_file(sfu_usage_take_oldest_of(uid));
	else
		bytes = remove_file(sfu_usage_take_oldest(shortage == SFU_TOTAL_SHORT ? SFU_KEPT :
										       SFU_CACHED));
	num_evictions += !!bytes;
	mutex_unlock(&files_lock);
	cond_resched();
	return bytes;
}

/* The caller holds a reference. @table may be NULL. */
static void replace_table(struct sfu_file *file, struct sframe_table *table, kuid_t uid)
{
	struct sframe_table *old = locked_table(file);

	rcu_assign_pointer(file->table, table);
	if (old && table)
		sfu_table_replaced(file->id);
	num_tables += !!table - !!old;
	sfu_free_evicted(old);
	file->usage.owner = uid;
	file->usage.bytes = file_bytes(file->path) + sfu_charged_bytes(table);
}

/* munmap has no hook, so a file that nothing maps can still be listed. It needs no table, though. */
static void doom(struct sfu_file *file, bool is_unmapped)
{
	lockdep_assert_held(&files_lock);
	hash_del(&file->by_identity);
	hash_del(&file->by_timeless);
	sfu_usage_revive(&file->usage);
	file->usage.worth = SFU_DOOMED;
	if (is_unmapped)
		replace_table(file, NULL, file->creator);
	sfu_file_put(file);
}

static void reap(struct work_struct *work)
{
	struct sfu_file *dead;
	bool removed;

	do {
		mutex_lock(&files_lock);
		dead = file_of(sfu_watch_take_dead());
		if (dead)
			doom(dead, true);
		removed = remove_file(sfu_usage_take_oldest(SFU_DOOMED));
		mutex_unlock(&files_lock);
		cond_resched();
	} while (dead || removed);
}

static DECLARE_WORK(reap_work, reap);

static void wake_reaper(void)
{
	queue_work(system_highpri_wq, &reap_work);
}

static void watch_inode(struct sfu_file *file, const struct inode *inode)
{
	struct sfu_file *earlier = file_of(sfu_watch_set(&file->watch, inode));

	if (earlier)
		doom(earlier, false);
}

static struct sfu_file *find_locked(const struct sfu_identity *identity)
{
	struct sfu_file *file;

	lockdep_assert_held(&files_lock);
	hash_for_each_possible(by_identity, file, by_identity, hash_key(identity)) {
		if (!memcmp(&file->identity, identity, sizeof(*identity))) {
			sfu_usage_revive(&file->usage);
			return file;
		}
	}
	return NULL;
}

struct sfu_file *sfu_file_find(const struct sfu_identity *identity, const struct inode *inode)
{
	struct sfu_file *file;

	mutex_lock(&files_lock);
	file = find_locked(identity);
	if (file)
		watch_inode(file, inode);
	mutex_unlock(&files_lock);
	return file;
}

struct sfu_file *sfu_file_find_kept(const struct sfu_identity *identity, const struct inode *inode,
				    u64 *digest)
{
	struct sfu_file *file;

	mutex_lock(&files_lock);
	hash_for_each_possible(by_timeless, file, by_timeless, timeless_key(identity)) {
		if (!memcmp(&file->identity, identity, SFU_TIMELESS_BYTES) &&
		    !sfu_watch_is_on_another(&file->watch, inode)) {
			sfu_usage_revive(&file->usage);
			watch_inode(file, inode);
			*digest = file->code_digest;
			break;
		}
	}
	mutex_unlock(&files_lock);
	return file;
}

void sfu_file_keep(struct sfu_file *file, const u64 *digest)
{
	mutex_lock(&files_lock);
	if (file->supplied && file->usage.worth == SFU_CACHED) {
		file->usage.worth = SFU_KEPT;
		if (digest) {
			file->code_digest = *digest;
			hash_add(by_timeless, &file->by_timeless, timeless_key(&file->identity));
		}
	}
	mutex_unlock(&files_lock);
}

/* An unlocked reader that sees half of the change finds no match, and looks the file up again. */
void sfu_file_set_times(struct sfu_file *file, const struct sfu_identity *identity)
{
	mutex_lock(&files_lock);
	if (file->usage.worth == SFU_KEPT) {
		hash_del(&file->by_identity);
		file->identity.ctime = identity->ctime;
		file->identity.mtime = identity->mtime;
		hash_add(by_identity, &file->by_identity, hash_key(&file->identity));
	}
	mutex_unlock(&files_lock);
}

bool sfu_file_was_fresh(const struct sfu_identity *identity, const struct inode *inode)
{
	struct sfu_file *file;
	bool was_fresh;

	mutex_lock(&files_lock);
	file = file_of(sfu_watch_of(inode));
	was_fresh = file && file->fresh && !memcmp(&file->identity, identity, sizeof(*identity));
	mutex_unlock(&files_lock);
	return was_fresh;
}

static struct sfu_file *insert(struct sfu_file *file)
{
	struct sfu_file *existing = file->fresh ? NULL : find_locked(&file->identity);

	lockdep_assert_held(&files_lock);
	if (existing)
		return existing;
	if (xa_alloc_cyclic(&by_id, &file->id, file, xa_limit_32b, &next_id,
			    GFP_KERNEL | __GFP_NOWARN) < 0)
		return NULL;
	if (!file->fresh)
		hash_add(by_identity, &file->by_identity, hash_key(&file->identity));
	num_files++;
	return file;
}

struct sfu_file *sfu_file_create(const struct sfu_identity *identity, const struct inode *inode,
				 bool fresh, const char *path, kuid_t uid)
{
	struct sfu_file *file, *result = NULL;
	size_t path_size = strlen(path) + 1;

	if (sfu_alloc_charge(uid, file_bytes(path)))
		return NULL;
	file = kzalloc(struct_size(file, path, path_size), GFP_KERNEL | __GFP_NOWARN);
	if (!file)
		goto uncharge;
	atomic_set(&file->usage.refs, 1);
	file->usage.owner = uid;
	file->usage.worth = fresh ? SFU_DOOMED : SFU_CACHED;
	file->usage.bytes = file_bytes(path);
	file->identity = *identity;
	file->fresh = fresh;
	file->creator = uid;
	file->refusal.error = SFRAME_ERR_READ;
	memcpy(file->path, path, path_size);

	mutex_lock(&files_lock);
	result = insert(file);
	if (result)
		watch_inode(result, inode);
	mutex_unlock(&files_lock);
	if (result == file)
		return file;
	kfree(file);
uncharge:
	sfu_budget_uncharge(uid, file_bytes(path));
	return result;
}

static u64 blames_of(const struct sfu_file *file, enum sfu_blame blame)
{
	return atomic64_read(&file->blames[blame]);
}

bool sfu_file_is_blamed(const struct sfu_file *file)
{
	return blames_of(file, SFU_INCOMPLETE) || blames_of(file, SFU_GUESSED);
}

static void install(struct sfu_file *file, const struct sfu_attempt *attempt)
{
	replace_table(file, attempt->table, attempt->uid);
	file->incomplete_before = blames_of(file, SFU_INCOMPLETE);
	file->guessed_before = blames_of(file, SFU_GUESSED);
}

static void count_refusal(enum sframe_error error)
{
	lockdep_assert_held(&files_lock);
	if (error == SFRAME_ERR_TOO_LARGE)
		sfu_budget_count_refusal();
	else if (error >= SFRAME_FIRST_TABLE_ERROR || error == SFRAME_ERR_SEGMENT_BOUNDS)
		num_refusals++;
	else
		return;
	/* The log may be open to all, so it names no file. */
	pr_notice_ratelimited("a table was refused; see sframectl status\n");
}

/* Root can raise max_file_bytes, so a table that was too large may fit later. */
static bool is_final(enum sframe_error error)
{
	return !sframe_error_is_transient(error) && error != SFRAME_ERR_TOO_LARGE;
}

void sfu_file_set_own(struct sfu_file *file, const struct sframe_code *code,
		      const struct sfu_attempt *attempt)
{
	struct sframe_table *table = attempt->table;

	mutex_lock(&files_lock);
	if (code && !file->code.abi) {
		file->code.num_segments = code->num_segments;
		memcpy(file->code.segments, code->segments, sizeof(code->segments));
		/* Pairs with the acquire in sfu_file_code(). */
		smp_store_release(&file->code.abi, code->abi);
	}
	/* A task can be overtaken in its turn. The first final result stands. */
	if (!file->loaded) {
		WRITE_ONCE(file->refusal.error, attempt->refusal.error);
		file->refusal.offset = attempt->refusal.offset;
		file->own_needs = attempt->needs;
		file->too_large_for = attempt->max_file_bytes;
		WRITE_ONCE(file->own_bad_functions, table ? table->bad_functions : 0);
		count_refusal(file->refusal.error);
		if (table && !file->supplied) {
			install(file, attempt);
			table = NULL;
		}
		/* Pairs with the acquire in sfu_file_is_loaded(). */
		smp_store_release(&file->loaded, is_final(file->refusal.error));
	}
	mutex_unlock(&files_lock);
	sfu_free(table);
}

void sfu_file_set_supplied(struct sfu_file *file, const struct sfu_attempt *attempt)
{
	mutex_lock(&files_lock);
	file->supply_error = attempt->refusal.error;
	WRITE_ONCE(file->supply_needs, attempt->needs);
	count_refusal(file->supply_error);
	if (attempt->table) {
		install(file, attempt);
		WRITE_ONCE(file->supplied, true);
	}
	mutex_unlock(&files_lock);
}

void sfu_file_set_supply_error(struct sfu_file *file, enum sframe_error error)
{
	mutex_lock(&files_lock);
	if (error != file->supply_error && (error == SFRAME_ERR_IN_USE || error == SFRAME_ERR_GONE))
		sfu_file_count_given_up();
	file->supply_error = error;
	mutex_unlock(&files_lock);
}

void sfu_file_count_given_up(void)
{
	atomic64_inc(&num_given_up);
}

bool sfu_file_own_is_hopeless(const struct sfu_file *file, kuid_t uid)
{
	bool hopeless;

	mutex_lock(&files_lock);
	if (file->refusal.error == SFRAME_ERR_TOO_LARGE)
		hopeless = sfu_max_file_bytes() <= file->too_large_for;
	else
		hopeless = file->own_needs && !sfu_budget_could_hold(uid, file->own_needs);
	mutex_unlock(&files_lock);
	return hopeless;
}

bool sfu_file_supply_is_hopeless(const struct sfu_file *file, kuid_t uid)
{
	size_t needs = READ_ONCE(file->supply_needs);

	return needs && !sfu_budget_could_hold(uid, needs);
}

bool sfu_file_other_version_in_use(const struct sfu_file *file)
{
	const struct sfu_file *other;
	unsigned long id = 0;
	bool found;

	do {
		rcu_read_lock();
		other = xa_find_after(&by_id, &id, ULONG_MAX, XA_PRESENT);
		found = other && other != file && sfu_usage_is_used(&other->usage) &&
			same_inode(&other->identity, &file->identity);
		rcu_read_unlock();
		cond_resched();
	} while (other && !found);
	return found;
}

void sfu_file_describe_request(const struct sfu_file *file, struct sframe_request *request)
{
	request->file_id = file->id;
	request->error = READ_ONCE(file->refusal.error);
	request->bad_functions = READ_ONCE(file->own_bad_functions);
	if (file->fresh)
		request->flags |= SFRAME_REQUEST_FRESH;
	if (READ_ONCE(file->supplied))
		request->flags |= SFRAME_REQUEST_SUPPLIED;
}

static void describe(const struct sfu_file *file, struct sframe_file_info *info)
{
	const struct sframe_table *table = locked_table(file);

	info->id = file->id;
	info->inode = file->identity.inode;
	info->error = file->refusal.error;
	info->error_offset = file->refusal.offset;
	info->supply_error = file->supply_error;
	info->uid = from_kuid(&init_user_ns, file->usage.owner);
	strscpy(info->path, file->path, sizeof(info->path));
	info->incomplete = blames_of(file, SFU_INCOMPLETE);
	info->incomplete_before = file->incomplete_before;
	info->guessed = blames_of(file, SFU_GUESSED) - file->guessed_before;
	info->jit_guessed = blames_of(file, SFU_JIT_GUESSED);
	info->jit_incomplete = blames_of(file, SFU_JIT_INCOMPLETE);
	if (!table)
		return;
	info->source = file->supplied ? SFRAME_SOURCE_SUPPLIED : SFRAME_SOURCE_FILE;
	info->table_bytes = table->bytes;
	info->functions = table->functions;
	info->bad_functions = table->bad_functions;
	info->rows = table->section_rows;
	info->version = table->version;
}

int sfu_file_info(u64 first_id, struct sframe_file_info *info)
{
	unsigned long id = first_id;
	struct sfu_file *file;

	memset(info, 0, sizeof(*info));
	mutex_lock(&files_lock);
	file = xa_find(&by_id, &id, ULONG_MAX, XA_PRESENT);
	if (file)
		describe(file, info);
	mutex_unlock(&files_lock);
	return file ? 0 : -ENOENT;
}

void sfu_file_status(struct sframe_status *status)
{
	mutex_lock(&files_lock);
	status->files = num_files;
	status->tables = num_tables;
	status->refusals = num_refusals;
	status->evictions = num_evictions;
	mutex_unlock(&files_lock);
	status->given_up = atomic64_read(&num_given_up);
}

void sfu_file_init(void)
{
	hash_seed = get_random_u64();
	sfu_usage_init(wake_reaper);
	sfu_watch_init(wake_reaper);
}

void sfu_file_exit(void)
{
	cancel_work_sync(&reap_work);
	mutex_lock(&files_lock);
	while (remove_file(sfu_usage_take_oldest(SFU_KEPT)))
		cond_resched();
	WARN_ONCE(num_files, "%llu files are still in use\n", num_files);
	mutex_unlock(&files_lock);
	xa_destroy(&by_id);
}
