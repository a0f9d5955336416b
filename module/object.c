// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "budget.h"
#include "object.h"
#include "unused.h"

/* Never held across I/O or a user copy. It nests inside the mmap lock. */
static DEFINE_MUTEX(cache_lock);
static DEFINE_HASHTABLE(by_identity, 14);
static u64 hash_seed;
static DEFINE_XARRAY_ALLOC1(by_id);
static u32 next_id;
static u64 num_objects, num_tables, num_refusals, num_evictions;

atomic_long_t sfu_replaced_tables __read_mostly;

/* All of it, and seeded, so that no user can grow one chain. */
static u64 hash_key(const struct sfu_identity *identity)
{
	return sframe_hash(hash_seed, identity, sizeof(*identity));
}

static bool same_inode(const struct sfu_identity *a, const struct sfu_identity *b)
{
	return a->device == b->device && a->inode == b->inode;
}

static struct sframe_table *locked_table(const struct sfu_object *object)
{
	return rcu_dereference_protected(object->table, lockdep_is_held(&cache_lock));
}

static size_t object_bytes(const char *path)
{
	return kmalloc_size_roundup(sizeof(struct sfu_object) + strlen(path) + 1) +
	       num_possible_cpus() * sizeof(u64);
}

static void free_object(struct rcu_head *rcu)
{
	struct sfu_object *object = container_of(rcu, struct sfu_object, rcu);

	free_percpu(object->incomplete);
	kfree(object);
}

/* A sample can still be reading it, through maps that have just been replaced. */
static void remove_object(struct sfu_object *object)
{
	struct sframe_table *table = locked_table(object);

	hash_del(&object->by_identity);
	xa_erase(&by_id, object->id);
	num_objects--;
	if (table)
		num_tables--;
	sfu_block_evict(table);
	sfu_budget_uncharge(object->creator, object_bytes(object->path));
	call_rcu(&object->rcu, free_object);
}

static bool evict_one(kuid_t uid, bool own_only)
{
	struct sfu_object *object;

	mutex_lock(&cache_lock);
	object = own_only ? sfu_unused_take_oldest_of(uid) : sfu_unused_take_oldest();
	if (object) {
		remove_object(object);
		num_evictions++;
	}
	mutex_unlock(&cache_lock);
	cond_resched();
	return object;
}

static bool is_limit(enum sframe_error error)
{
	return error == SFRAME_ERR_USER_LIMIT || error == SFRAME_ERR_TOTAL_LIMIT;
}

static enum sframe_error charge(kuid_t uid, size_t bytes)
{
	enum sframe_error error = sfu_budget_charge(uid, bytes);

	if (!is_limit(error))
		return error;
	sfu_budget_wait_for_dead(uid, error == SFRAME_ERR_USER_LIMIT);
	error = sfu_budget_charge(uid, bytes);
	/* A user at their own limit evicts only what is theirs. */
	while (is_limit(error) && sfu_budget_could_hold(uid, bytes) &&
	       evict_one(uid, error == SFRAME_ERR_USER_LIMIT))
		error = sfu_budget_charge(uid, bytes);

	if (is_limit(error)) {
		sfu_budget_count_refusal();
		pr_notice_ratelimited("a memory limit was reached; see sframectl status\n");
	}
	return error;
}

void *sfu_cache_alloc(kuid_t uid, size_t size, enum sframe_error *error)
{
	enum sframe_error denied = charge(uid, sfu_block_bytes(size));
	void *block = denied ? NULL : sfu_block_alloc(uid, size);

	if (!block)
		*error = denied ?: SFRAME_ERR_NO_MEMORY;
	return block;
}

static struct sfu_object *find_locked(const struct sfu_identity *identity)
{
	struct sfu_object *object;

	hash_for_each_possible(by_identity, object, by_identity, hash_key(identity)) {
		if (!memcmp(&object->identity, identity, sizeof(*identity))) {
			sfu_unused_revive(object);
			return object;
		}
	}
	return NULL;
}

struct sfu_object *sfu_object_find(const struct sfu_identity *identity)
{
	struct sfu_object *object;

	mutex_lock(&cache_lock);
	object = find_locked(identity);
	mutex_unlock(&cache_lock);
	return object;
}

static struct sfu_object *insert(struct sfu_object *object)
{
	struct sfu_object *rival = object->fresh ? NULL : find_locked(&object->identity);

	if (rival)
		return rival;
	if (xa_alloc_cyclic(&by_id, &object->id, object, xa_limit_32b, &next_id,
			    GFP_KERNEL | __GFP_NOWARN) < 0)
		return NULL;
	if (!object->fresh)
		hash_add(by_identity, &object->by_identity, hash_key(&object->identity));
	num_objects++;
	return object;
}

struct sfu_object *sfu_object_create(const struct sfu_identity *identity, bool fresh,
				     const char *path, kuid_t uid)
{
	struct sfu_object *object, *result = NULL;
	size_t path_size = strlen(path) + 1;

	if (charge(uid, object_bytes(path)))
		return NULL;
	object = kzalloc(struct_size(object, path, path_size), GFP_KERNEL | __GFP_NOWARN);
	if (!object)
		goto uncharge;
	atomic_set(&object->users, 1);
	object->identity = *identity;
	object->fresh = fresh;
	object->creator = uid;
	object->owner = uid;
	object->refusal.error = SFRAME_ERR_READ;
	memcpy(object->path, path, path_size);

	object->incomplete = alloc_percpu_gfp(u64, GFP_KERNEL | __GFP_NOWARN);
	if (object->incomplete) {
		mutex_lock(&cache_lock);
		result = insert(object);
		mutex_unlock(&cache_lock);
	}
	if (result == object)
		return object;
	free_object(&object->rcu);
uncharge:
	sfu_budget_uncharge(uid, object_bytes(path));
	return result;
}

static u64 sum_incomplete(const struct sfu_object *object)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(object->incomplete, cpu));
	return sum;
}

static void install(struct sfu_object *object, struct sframe_table *table, kuid_t uid)
{
	struct sframe_table *old = locked_table(object);

	rcu_assign_pointer(object->table, table);
	if (old)
		atomic_long_inc_return_release(&sfu_replaced_tables);
	else
		num_tables++;
	sfu_block_evict(old);
	object->incomplete_before = sum_incomplete(object);
	object->owner = uid;
}

static void count_refusal(enum sframe_error error)
{
	if (error == SFRAME_ERR_TOO_LARGE)
		sfu_budget_count_refusal();
	else if (error >= SFRAME_FIRST_TABLE_ERROR || error == SFRAME_ERR_SEGMENT_BOUNDS)
		num_refusals++;
	else
		return;
	/* The log may be open to all, so it names no file. */
	pr_notice_ratelimited("a table was refused; see sframectl status\n");
}

/* The limit for a file can be raised. */
static bool is_final(enum sframe_error error)
{
	return !sframe_error_is_transient(error) && error != SFRAME_ERR_TOO_LARGE;
}

void sfu_object_set_own(struct sfu_object *object, const struct sframe_code *code,
			struct sframe_table *table, const struct sframe_refusal *refusal, kuid_t uid)
{
	mutex_lock(&cache_lock);
	if (code && !object->code.abi) {
		object->code.num_segments = code->num_segments;
		memcpy(object->code.segments, code->segments, sizeof(code->segments));
		/* Pairs with the acquire in sfu_object_code(). */
		smp_store_release(&object->code.abi, code->abi);
	}
	/* First loads race, and the first to finish wins. */
	if (!object->loaded) {
		object->refusal = *refusal;
		object->own_bad_functions = table ? table->bad_functions : 0;
		count_refusal(refusal->error);
		if (table && !object->supplied) {
			install(object, table, uid);
			table = NULL;
		}
		/* Pairs with the acquire in sfu_load(), which then skips the file. */
		smp_store_release(&object->loaded, is_final(refusal->error));
	}
	mutex_unlock(&cache_lock);
	sfu_block_free(table);
}

void sfu_object_set_supplied(struct sfu_object *object, struct sframe_table *table,
			     enum sframe_error error, kuid_t uid)
{
	mutex_lock(&cache_lock);
	object->supply_error = error;
	count_refusal(error);
	if (table) {
		install(object, table, uid);
		object->supplied = true;
	}
	mutex_unlock(&cache_lock);
}

bool sfu_object_has_rival(const struct sfu_object *object)
{
	const struct sfu_object *other;
	unsigned long id = 0;
	bool found;

	do {
		rcu_read_lock();
		other = xa_find_after(&by_id, &id, ULONG_MAX, XA_PRESENT);
		found = other && other != object && atomic_read(&other->users) &&
			same_inode(&other->identity, &object->identity);
		rcu_read_unlock();
		cond_resched();
	} while (other && !found);
	return found;
}

static void describe(const struct sfu_object *object, struct sframe_file_info *info)
{
	const struct sframe_table *table = locked_table(object);

	info->id = object->id;
	info->inode = object->identity.inode;
	info->error = object->refusal.error;
	info->error_offset = object->refusal.offset;
	info->supply_error = object->supply_error;
	info->uid = from_kuid(&init_user_ns, object->owner);
	strscpy(info->path, object->path, sizeof(info->path));
	info->incomplete = sum_incomplete(object);
	info->incomplete_before = object->incomplete_before;
	if (!table)
		return;
	info->source = object->supplied ? SFRAME_SOURCE_SUPPLIED : SFRAME_SOURCE_FILE;
	info->table_bytes = table->bytes;
	info->functions = table->functions;
	info->bad_functions = table->bad_functions;
	info->rows = table->section_rows;
	info->version = table->version;
}

int sfu_object_info(u64 first_id, struct sframe_file_info *info)
{
	unsigned long id = first_id;
	struct sfu_object *object;

	memset(info, 0, sizeof(*info));
	mutex_lock(&cache_lock);
	object = xa_find(&by_id, &id, ULONG_MAX, XA_PRESENT);
	if (object)
		describe(object, info);
	mutex_unlock(&cache_lock);
	return object ? 0 : -ENOENT;
}

void sfu_object_status(struct sframe_status *status)
{
	mutex_lock(&cache_lock);
	status->files = num_objects;
	status->tables = num_tables;
	status->refusals = num_refusals;
	status->evictions = num_evictions;
	mutex_unlock(&cache_lock);
}

void sfu_object_init(void)
{
	hash_seed = get_random_u64();
}

void sfu_object_exit(void)
{
	struct sfu_object *object;

	mutex_lock(&cache_lock);
	while ((object = sfu_unused_take_oldest())) {
		remove_object(object);
		cond_resched();
	}
	WARN_ONCE(num_objects, "%llu objects are still in use\n", num_objects);
	mutex_unlock(&cache_lock);
	xa_destroy(&by_id);
}
