// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/minmax.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "compat.h"
#include "files/budget.h"

#define BY_RAM		(ULONG_MAX - 1)	/* a limit that insmod was not given */
#define MAX_DEFAULT	SZ_2G

static unsigned long max_file_bytes = SFRAME_DEFAULT_FILE_BYTES;
module_param(max_file_bytes, ulong, 0644);
MODULE_PARM_DESC(max_file_bytes, "Largest SFrame section or table for one file (default 64 MiB)");

static unsigned long max_user_bytes = BY_RAM;
module_param(max_user_bytes, ulong, 0644);
MODULE_PARM_DESC(max_user_bytes,
		 "Most memory held for one user other than root (default: 1/32 of RAM, up to 512 MiB)");

static unsigned long max_total_bytes = BY_RAM;
module_param(max_total_bytes, ulong, 0644);
MODULE_PARM_DESC(max_total_bytes,
		 "Most memory held for all users together (default: 1/8 of RAM, up to 2 GiB)");

#define DEAD_SHARE 16	/* of a limit, which may be memory that waits for a grace period */

/* Exists while its user has anything charged. Root has none. */
struct account {
	struct hlist_node node;
	kuid_t uid;
	size_t bytes;
	size_t retired_bytes;	/* a part of them */
	size_t unused_bytes;	/* another part */
};

/* Guards the accounts and the totals. RCU callbacks take it. */
static DEFINE_SPINLOCK(budget_lock);
static DEFINE_HASHTABLE(accounts, 8);
static size_t total_bytes, total_retired_bytes, total_unused_bytes;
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

	lockdep_assert_held(&budget_lock);
	if (is_root(uid))
		return NULL;
	hash_for_each_possible(accounts, account, node, __kuid_val(uid)) {
		if (uid_eq(account->uid, uid))
			return account;
	}
	return NULL;
}

static enum sframe_error verdict(kuid_t uid, size_t own, size_t total, size_t bytes)
{
	if (!is_root(uid) && size_add(own, bytes) > READ_ONCE(max_user_bytes))
		return SFRAME_ERR_USER_LIMIT;
	if (size_add(total, bytes) > READ_ONCE(max_total_bytes))
		return SFRAME_ERR_TOTAL_LIMIT;
	return SFRAME_ERR_OK;
}

bool sfu_budget_could_hold(kuid_t uid, size_t bytes)
{
	struct account *account;
	size_t own = 0;
	bool fits;

	spin_lock_bh(&budget_lock);
	account = find_account(uid);
	/* A file's record counts as its table's owner's, though its creator is charged. */
	if (account)
		own = account->bytes - min(account->bytes, account->unused_bytes);
	fits = !verdict(uid, own, total_bytes - total_unused_bytes, bytes);
	spin_unlock_bh(&budget_lock);
	return fits;
}

bool sfu_budget_is_overdrawn(kuid_t uid)
{
	struct account *account;
	bool overdrawn;

	spin_lock_bh(&budget_lock);
	account = find_account(uid);
	overdrawn = verdict(uid, account ? account->bytes : 0, total_bytes, 0);
	spin_unlock_bh(&budget_lock);
	return overdrawn;
}

static enum sframe_error charge_locked(kuid_t uid, size_t bytes)
{
	struct account *account = find_account(uid);
	enum sframe_error error = verdict(uid, account ? account->bytes : 0, total_bytes, bytes);

	if (error)
		return error;
	if (!is_root(uid) && !account) {
		account = kzalloc(sizeof(*account), GFP_NOWAIT | __GFP_NOWARN);
		if (!account)
			return SFRAME_ERR_NO_MEMORY;
		account->uid = uid;
		hash_add(accounts, &account->node, __kuid_val(uid));
	}
	if (account)
		account->bytes += bytes;
	WRITE_ONCE(total_bytes, total_bytes + bytes);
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
	WRITE_ONCE(total_bytes, total_bytes - bytes);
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

void sfu_budget_add_unused(kuid_t uid, long bytes)
{
	struct account *account;

	spin_lock_bh(&budget_lock);
	total_unused_bytes += bytes;
	account = find_account(uid);
	if (account)
		account->unused_bytes += bytes;
	spin_unlock_bh(&budget_lock);
}

void sfu_budget_retire(kuid_t uid, size_t bytes)
{
	struct account *account;

	spin_lock_bh(&budget_lock);
	total_retired_bytes += bytes;
	account = find_account(uid);
	if (account)
		account->retired_bytes += bytes;
	spin_unlock_bh(&budget_lock);
}

void sfu_budget_retired_freed(kuid_t uid, size_t bytes)
{
	uncharge(uid, bytes, bytes);
}

void sfu_budget_evict(kuid_t uid, size_t bytes)
{
	uncharge(uid, bytes, 0);
	atomic_long_add(bytes, &evicted_bytes);
}

void sfu_budget_evicted_freed(size_t bytes)
{
	atomic_long_sub(bytes, &evicted_bytes);
}

/*
 * Evicted bytes count against no limit, so a task that ran ahead of RCU could pile
 * them up. Retired bytes do count, so they could push out tables that are wanted.
 */
bool sfu_budget_much_is_dead(kuid_t uid, bool own_only)
{
	size_t share_of_total = READ_ONCE(max_total_bytes) / DEAD_SHARE;
	size_t evicted = atomic_long_read(&evicted_bytes);
	struct account *account;
	bool much;

	if (evicted > share_of_total)
		return true;
	spin_lock_bh(&budget_lock);
	account = find_account(uid);
	if (own_only)
		much = account && account->retired_bytes > READ_ONCE(max_user_bytes) / DEAD_SHARE;
	else
		much = total_retired_bytes > share_of_total;
	spin_unlock_bh(&budget_lock);
	return much;
}

void sfu_budget_init(u64 ram_bytes)
{
	unsigned long total = min_t(u64, ram_bytes / 8, MAX_DEFAULT);

	if (max_total_bytes == BY_RAM)
		max_total_bytes = total;
	if (max_user_bytes == BY_RAM)
		max_user_bytes = total / 4;
}

void sfu_budget_exit(void)
{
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
