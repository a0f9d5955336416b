// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/slab.h>

#include "compat.h"
#include "files/block.h"
#include "files/budget.h"
#include "files/epoch.h"
#include "files/file.h"

DEFINE_MUTEX(sfu_files_lock);
static u64 num_tables;

size_t sfu_file_record_bytes(const char *path)
{
	return kmalloc_size_roundup(sizeof(struct sfu_file) + strlen(path) + 1);
}

static enum sfu_worth worth_of(const struct sfu_file *file)
{
	if (sfu_file_is_doomed(file))
		return SFU_DOOMED;
	/* Evicting a file that waits for the daemon would lose a brief program's only trace. */
	return file->kept || !list_empty(&file->pending) ? SFU_KEPT : SFU_CACHED;
}

void sfu_file_update_worth(struct sfu_file *file)
{
	lockdep_assert_held(&sfu_files_lock);
	sfu_usage_change(&file->usage, file->usage.owner, worth_of(file), file->usage.bytes);
}

/* A new table is not to blame for what went before it. */
static void move_blames(struct sfu_file *file)
{
	struct sfu_inexact *sum = &file->blames[SFRAME_BLAME_NO_TABLE];
	unsigned int blame;

	for (blame = SFRAME_BLAME_NO_RULE; blame < SFRAME_BLAME_GENERATED; blame++) {
		atomic64_add(atomic64_xchg(&file->blames[blame].guessed, 0), &sum->guessed);
		atomic64_add(atomic64_xchg(&file->blames[blame].cut, 0), &sum->cut);
	}
}

void sfu_file_set_table(struct sfu_file *file, struct sframe_table *table, kuid_t payer)
{
	struct sframe_table *old = sfu_file_locked_table(file);
	size_t record_bytes = sfu_file_record_bytes(file->path);
	kuid_t old_owner = file->usage.owner;
	kuid_t owner = table ? payer : old_owner;

	rcu_assign_pointer(file->table, table);
	num_tables += !!table - !!old;
	/* A file that loses its table for good is mapped nowhere, so its cached rules are idle. */
	if (old && (table || file->fresh))
		sfu_table_replaced(file->id);
	if (table)
		move_blames(file);
	sfu_usage_change(&file->usage, owner, worth_of(file), record_bytes + sfu_block_bytes(table));
	sfu_budget_uncharge(old_owner, sfu_block_bytes(old));
	sfu_budget_move(old_owner, owner, record_bytes);
	sfu_block_free_after_rcu(old);
}

void sfu_file_free_table(struct sfu_file *file)
{
	struct sframe_table *table = sfu_file_locked_table(file);

	num_tables -= !!table;
	/* Reclaim has to see the memory now if it can, or it goes on to the OOM killer. */
	if (sfu_usage_may_have_readers(&file->usage))
		sfu_block_free_after_rcu(table);
	else
		sfu_block_free(table);
}

u64 sfu_file_count_tables(void)
{
	return num_tables;
}

void sfu_file_keep(struct sfu_file *file)
{
	kuid_t old_owner = file->usage.owner;

	lockdep_assert_held(&sfu_files_lock);
	file->kept = true;
	sfu_usage_change(&file->usage, GLOBAL_ROOT_UID, worth_of(file), file->usage.bytes);
	sfu_budget_move(old_owner, GLOBAL_ROOT_UID, file->usage.bytes);
}

void sfu_file_describe(const struct sfu_file *file, struct sframe_file_info *info)
{
	const struct sframe_table *table = sfu_file_locked_table(file);
	unsigned int blame;

	memset(info, 0, sizeof(*info));
	info->id = file->id;
	info->inode = file->identity.inode;
	info->size = file->identity.size;
	info->flags = (sfu_usage_is_used(&file->usage) ? SFRAME_FILE_IN_USE : 0) |
		      (file->fresh ? SFRAME_FILE_FRESH : 0) |
		      (sfu_file_is_doomed(file) ? SFRAME_FILE_SUPERSEDED : 0) |
		      (sfu_file_is_pending(file) ? SFRAME_FILE_PENDING : 0) |
		      (file->waiters ? SFRAME_FILE_AWAITED : 0);
	info->error = file->own.refusal.error;
	info->error_offset = file->own.refusal.offset;
	info->supply_error = file->supply_error;
	info->uid = from_kuid(&init_user_ns, file->usage.owner);
	info->other_uid = from_kuid(&init_user_ns, file->other_user);
	info->runtime = file->runtime;
	strscpy(info->path, file->path, sizeof(info->path));
	for (blame = 0; blame < SFRAME_NR_FILE_BLAMES; blame++) {
		info->blames[blame].guessed = atomic64_read(&file->blames[blame].guessed);
		info->blames[blame].cut = atomic64_read(&file->blames[blame].cut);
	}
	if (!table)
		return;
	info->source = file->supplied ? SFRAME_SOURCE_SUPPLIED : SFRAME_SOURCE_FILE;
	info->table_bytes = table->bytes;
	info->functions = table->functions;
	info->bad_functions = table->bad_functions;
	info->rows = table->section_rows;
	info->version = table->version;
}
