// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hashtable.h>
#include <linux/minmax.h>
#include <linux/moduleparam.h>
#include <linux/overflow.h>
#include <linux/sizes.h>
#include <linux/slab.h>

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

/* Exists while its user has anything charged. Root has none. */
struct account {
	struct hlist_node node;
	kuid_t uid;
	size_t bytes;
	size_t unused_bytes;	/* a part of them */
};

static DEFINE_HASHTABLE(accounts, 8);
static size_t total_bytes, total_unused_bytes;
static u64 num_refusals;

u64 sfu_max_file_bytes(void)
{
	return READ_ONCE(max_file_bytes);
}

u64 sfu_max_total_bytes(void)
{
	return READ_ONCE(max_total_bytes);
}

static bool is_root(kuid_t uid)
{
	return uid_eq(uid, GLOBAL_ROOT_UID);
}

static struct account *find_account(kuid_t uid)
{
	struct account *account;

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
	const struct account *account = find_account(uid);
	size_t own = account ? account->bytes - account->unused_bytes : 0;

	return !verdict(uid, own, total_bytes - total_unused_bytes, bytes);
}

bool sfu_budget_is_overdrawn(kuid_t uid)
{
	const struct account *account = find_account(uid);

	return verdict(uid, account ? account->bytes : 0, total_bytes, 0);
}

static void add_to(struct account *account, size_t bytes)
{
	if (account)
		account->bytes += bytes;
	total_bytes += bytes;
}

enum sframe_error sfu_budget_charge(kuid_t uid, size_t bytes)
{
	struct account *account = find_account(uid);
	enum sframe_error error = verdict(uid, account ? account->bytes : 0, total_bytes, bytes);

	if (error)
		return error;
	if (!is_root(uid) && !account) {
		account = kzalloc(sizeof(*account), GFP_KERNEL | __GFP_NOWARN);
		if (!account)
			return SFRAME_ERR_NO_MEMORY;
		account->uid = uid;
		hash_add(accounts, &account->node, __kuid_val(uid));
	}
	add_to(account, bytes);
	return SFRAME_ERR_OK;
}

void sfu_budget_uncharge(kuid_t uid, size_t bytes)
{
	struct account *account = find_account(uid);

	add_to(account, -bytes);
	if (account && !account->bytes) {
		hash_del(&account->node);
		kfree(account);
	}
}

void sfu_budget_move(kuid_t from, kuid_t to, size_t bytes)
{
	add_to(find_account(to), bytes);
	sfu_budget_uncharge(from, bytes);
}

void sfu_budget_add_unused(kuid_t uid, long bytes)
{
	struct account *account = find_account(uid);

	total_unused_bytes += bytes;
	if (account)
		account->unused_bytes += bytes;
}

void sfu_budget_count_refusal(void)
{
	num_refusals++;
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
	status->bytes = total_bytes;
	status->over_limit = num_refusals;
	status->max_file_bytes = READ_ONCE(max_file_bytes);
	status->max_user_bytes = READ_ONCE(max_user_bytes);
	status->max_total_bytes = READ_ONCE(max_total_bytes);
}
