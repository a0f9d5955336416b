// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "budget.h"

static unsigned long max_file_bytes = SFRAME_DEFAULT_FILE_BYTES;
module_param(max_file_bytes, ulong, 0644);
MODULE_PARM_DESC(max_file_bytes, "Largest SFrame section or table for one file (default 64 MiB)");

static unsigned long max_user_bytes = SZ_128M;
module_param(max_user_bytes, ulong, 0644);
MODULE_PARM_DESC(max_user_bytes, "Most memory held for one user other than root (default 128 MiB)");

static unsigned long max_total_bytes = SZ_512M;
module_param(max_total_bytes, ulong, 0644);
MODULE_PARM_DESC(max_total_bytes, "Most memory held for all users together (default 512 MiB)");

#define DEAD_SHARE 16	/* of a limit, which may be memory that waits for a grace period */

/* Exists while its user has anything charged. Root has none. */
struct account {
	struct hlist_node node;
	kuid_t uid;
	size_t bytes;
	size_t retired_bytes;	/* a part of them */
};

struct block {
	struct rcu_head rcu;
	size_t bytes;
	kuid_t uid;
	u64 data[];
};

static DEFINE_SPINLOCK(budget_lock);	/* guards the accounts and the totals */
static DEFINE_HASHTABLE(accounts, 8);
static size_t total_bytes, total_retired_bytes;
static atomic_long_t evicted_bytes;
static atomic64_t refusals;

u64 sfu_max_file_bytes(void)
{
	return READ_ONCE(max_file_bytes);
}

static bool is_root(kuid_t uid)
{
	return uid_eq(uid, GLOBAL_ROOT_UID);
}

static struct account *find_account(kuid_t uid)
{
	struct account *account;

	if (is_root(uid))
		return NULL;
	hash_for_each_possible(accounts, account, node, __kuid_val(uid)) {
		if (uid_eq(account->uid, uid))
			return account;
	}
	return NULL;
}

bool sfu_budget_could_hold(kuid_t uid, size_t bytes)
{
	return bytes <= READ_ONCE(max_total_bytes) &&
	       (is_root(uid) || bytes <= READ_ONCE(max_user_bytes));
}

static enum sframe_error charge_locked(kuid_t uid, size_t bytes)
{
	struct account *account = find_account(uid);

	if (!is_root(uid) &&
	    size_add(account ? account->bytes : 0, bytes) > READ_ONCE(max_user_bytes))
		return SFRAME_ERR_USER_LIMIT;
	if (size_add(total_bytes, bytes) > READ_ONCE(max_total_bytes))
		return SFRAME_ERR_TOTAL_LIMIT;

	if (!is_root(uid) && !account) {
		account = kzalloc(sizeof(*account), GFP_NOWAIT | __GFP_NOWARN);
		if (!account)
			return SFRAME_ERR_NO_MEMORY;
		account->uid = uid;
		hash_add(accounts, &account->node, __kuid_val(uid));
	}
	if (account)
		account->bytes += bytes;
	total_bytes += bytes;
	return SFRAME_ERR_OK;
}

enum sframe_error sfu_budget_charge(kuid_t uid, size_t bytes)
{
	enum sframe_error error;

	spin_lock_bh(&budget_lock);
	error = charge_locked(uid, bytes);
	spin_unlock_bh(&budget_lock);
	return error;
}

static void uncharge(kuid_t uid, size_t bytes, size_t retired_bytes)
{
	struct account *account;

	spin_lock_bh(&budget_lock);
	total_bytes -= bytes;
	total_retired_bytes -= retired_bytes;
	account = find_account(uid);
	if (account) {
		account->bytes -= bytes;
		account->retired_bytes -= retired_bytes;
		if (!account->bytes) {
			hash_del(&account->node);
			kfree(account);
		}
	}
	spin_unlock_bh(&budget_lock);
}

void sfu_budget_uncharge(kuid_t uid, size_t bytes)
{
	uncharge(uid, bytes, 0);
}

void sfu_budget_count_refusal(void)
{
	atomic64_inc(&refusals);
}

size_t sfu_block_bytes(size_t size)
{
	return kmalloc_size_roundup(size_add(sizeof(struct block), size));
}

/* If it fails, the charge is given back. */
void *sfu_block_alloc(kuid_t uid, size_t size)
{
	size_t bytes = sfu_block_bytes(size);
	struct block *block;

	/* A stack trace is not worth waking the OOM killer. */
	block = kvmalloc(size_add(sizeof(*block), size),
			 GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	if (!block) {
		sfu_budget_uncharge(uid, bytes);
		return NULL;
	}
	block->bytes = bytes;
	block->uid = uid;
	return block->data;
}

static struct block *block_of(void *data)
{
	return data - offsetof(struct block, data);
}

static struct block *uncharge_block(void *data)
{
	struct block *block = block_of(data);

	sfu_budget_uncharge(block->uid, block->bytes);
	return block;
}

void sfu_block_free(void *data)
{
	if (data)
		kvfree(uncharge_block(data));
}

static void free_evicted(struct rcu_head *rcu)
{
	struct block *block = container_of(rcu, struct block, rcu);

	atomic_long_sub(block->bytes, &evicted_bytes);
	kvfree(block);
}

/* Not kvfree_rcu(), which can wait for seconds to fill a batch. */
void sfu_block_evict(void *data)
{
	struct block *block = data ? uncharge_block(data) : NULL;

	if (block) {
		atomic_long_add(block->bytes, &evicted_bytes);
		call_rcu(&block->rcu, free_evicted);
	}
}

static void free_retired(struct rcu_head *rcu)
{
	struct block *block = container_of(rcu, struct block, rcu);

	uncharge(block->uid, block->bytes, block->bytes);
	kvfree(block);
}

void sfu_block_retire(void *data)
{
	struct block *block = block_of(data);
	struct account *account;

	spin_lock_bh(&budget_lock);
	total_retired_bytes += block->bytes;
	account = find_account(block->uid);
	if (account)
		account->retired_bytes += block->bytes;
	spin_unlock_bh(&budget_lock);
	call_rcu(&block->rcu, free_retired);
}

static bool much_is_retired(kuid_t uid, bool own_only)
{
	struct account *account;
	bool much;

	spin_lock_bh(&budget_lock);
	account = find_account(uid);
	if (own_only)
		much = account && account->retired_bytes > READ_ONCE(max_user_bytes) / DEAD_SHARE;
	else
		much = total_retired_bytes > READ_ONCE(max_total_bytes) / DEAD_SHARE;
	spin_unlock_bh(&budget_lock);
	return much;
}

void sfu_budget_wait_for_dead(kuid_t uid, bool own_only)
{
	if (atomic_long_read(&evicted_bytes) > READ_ONCE(max_total_bytes) / DEAD_SHARE ||
	    much_is_retired(uid, own_only))
		rcu_barrier();
}

void sfu_budget_exit(void)
{
	rcu_barrier();
	WARN_ONCE(total_bytes, "%zu bytes were never given back\n", total_bytes);
}

void sfu_budget_status(struct sframe_status *status)
{
	status->bytes = READ_ONCE(total_bytes);
	status->over_limit = atomic64_read(&refusals);
	status->max_file_bytes = READ_ONCE(max_file_bytes);
	status->max_user_bytes = READ_ONCE(max_user_bytes);
	status->max_total_bytes = READ_ONCE(max_total_bytes);
}
