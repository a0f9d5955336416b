// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "compat.h"
#include "core/load.h"
#include "files/block.h"
#include "files/budget.h"
#include "files/compiler.h"
#include "files/known.h"

/* Tables that wait for RCU count against no limit, so they may take only this part of the total. */
#define BACKLOG_SHARE 16

struct user_env {
	struct sframe_env env;
	siphash_key_t secret;
	kuid_t uid;
	size_t held;
	size_t needs;		/* see struct sfu_own */
};

struct own_reader {
	struct sframe_reader reader;
	struct user_env memory;
	const struct sfu_source *source;
	enum sframe_error read_error;
	bool wants_digest;
	siphash_key_t digest;	/* the first word is secret, and the second sums up all that was read */
	struct sframe_layout layout;
};

static void uncharge(kuid_t uid, size_t bytes)
{
	mutex_lock(&sfu_files_lock);
	sfu_budget_uncharge(uid, bytes);
	mutex_unlock(&sfu_files_lock);
}

void sfu_discard_table(struct sframe_table *table, kuid_t uid)
{
	if (table)
		uncharge(uid, sfu_block_bytes(table));
	sfu_block_free(table);
}

static void *env_alloc(struct sframe_env *env, size_t size, enum sframe_error *error)
{
	struct user_env *memory = container_of(env, struct user_env, env);
	size_t bytes = sfu_block_cost(size);
	enum sframe_error denied;
	void *block;

	sfu_block_limit_backlog(sfu_max_total_bytes() / BACKLOG_SHARE);
	mutex_lock(&sfu_files_lock);
	denied = sfu_known_charge(memory->uid, bytes);
	mutex_unlock(&sfu_files_lock);
	if (denied) {
		if (denied != SFRAME_ERR_NO_MEMORY)
			memory->needs = size_add(memory->held, bytes);
		*error = denied;
		return NULL;
	}
	block = sfu_block_alloc(size);
	if (!block && sfu_known_reclaim(bytes))
		block = sfu_block_alloc(size);
	if (block)
		memory->held += bytes;
	else
		uncharge(memory->uid, bytes);
	return block;
}

static void env_free(struct sframe_env *env, void *block)
{
	struct user_env *memory = container_of(env, struct user_env, env);

	memory->held -= sfu_block_bytes(block);
	sfu_discard_table(block, memory->uid);
}

static void env_yield(struct sframe_env *env)
{
	cond_resched();
}

static u64 env_hash(struct sframe_env *env, const void *data, size_t size)
{
	return siphash(data, size, &container_of(env, struct user_env, env)->secret);
}

static void init_env(struct user_env *memory, kuid_t uid, u64 max_bytes)
{
	*memory = (struct user_env){
		.env.alloc = env_alloc,
		.env.free = env_free,
		.env.yield = env_yield,
		.env.hash = env_hash,
		.env.max_bytes = max_bytes,
		.secret.key = { get_random_u64(), get_random_u64() },
		.uid = uid,
	};
}

static bool read_source(struct sframe_reader *reader, u64 offset, void *buffer, size_t length)
{
	struct own_reader *own = container_of(reader, struct own_reader, reader);
	struct kvec vec = { .iov_base = buffer, .iov_len = length };
	struct iov_iter iter;

	iov_iter_kvec(&iter, READ, &vec, 1, length);
	own->read_error = sfu_read(own->source, offset, &iter);
	if (!own->read_error && own->wants_digest)
		own->digest.key[1] = siphash(buffer, length, &own->digest);
	return !own->read_error;
}

static struct sframe_table *compile_once(struct own_reader *reader, struct sfu_own *own)
{
	struct sframe_table *table = NULL;

	memset(own, 0, sizeof(*own));
	reader->digest.key[1] = 0;
	if (sframe_read_layout(&reader->reader, SFU_ARCH_ABI, &reader->layout, &own->refusal)) {
		own->code = reader->layout.code;
		table = sframe_load(&reader->memory.env, &reader->reader, &reader->layout,
				    &own->refusal);
	}
	if (own->refusal.error == SFRAME_ERR_READ && reader->read_error)
		own->refusal.error = reader->read_error;
	if (own->refusal.error == SFRAME_ERR_TOO_LARGE)
		own->too_large_for = reader->memory.env.max_bytes;
	own->needs = reader->memory.needs;
	return table;
}

/* A write that is under way need not show in the file's times, but it shows in a second reading. */
static struct sframe_table *compile_again(struct own_reader *reader, struct sfu_own *own,
					  struct sframe_table *table)
{
	u64 first_digest = reader->digest.key[1];

	env_free(&reader->memory.env, table);
	table = compile_once(reader, own);
	if (reader->digest.key[1] == first_digest || sframe_error_is_transient(own->refusal.error))
		return table;
	env_free(&reader->memory.env, table);
	sframe_refuse(&own->refusal, SFRAME_ERR_CHANGED, 0);
	return NULL;
}

struct sframe_table *sfu_compile_own(const struct sfu_source *source, bool read_twice, u64 max_bytes,
				     kuid_t uid, struct sfu_own *own)
{
	struct own_reader *reader = kmalloc(sizeof(*reader), GFP_KERNEL | __GFP_NOWARN);
	struct sframe_table *table;

	if (!reader) {
		memset(own, 0, sizeof(*own));
		own->refusal.error = SFRAME_ERR_NO_MEMORY;
		return NULL;
	}
	init_env(&reader->memory, uid, max_bytes);
	reader->reader.read = read_source;
	reader->reader.size = source->identity->size;
	reader->source = source;
	reader->read_error = SFRAME_ERR_OK;
	reader->wants_digest = read_twice;
	reader->digest.key[0] = get_random_u64();

	table = compile_once(reader, own);
	if (read_twice && !sframe_error_is_transient(own->refusal.error))
		table = compile_again(reader, own, table);
	kfree(reader);
	return table;
}

static struct sframe_table *compile_copy(struct sframe_env *env, const void *data,
					 const struct sframe_answer *answer,
					 const struct sframe_code *code, struct sframe_refusal *refusal)
{
	struct sframe_section section;

	if (!sframe_read_header(&section, data, answer->size, answer->address, refusal))
		return NULL;
	section.allow_extended = true;
	return sframe_compile(env, &section, code, refusal);
}

struct sframe_table *sfu_compile_supplied(const struct sframe_code *code, kuid_t uid,
					  struct sframe_answer *answer)
{
	struct sframe_refusal refusal = {};
	struct sframe_table *table = NULL;
	struct user_env memory;
	void *data = NULL;

	init_env(&memory, uid, sfu_max_file_bytes());
	if (!code->abi)
		refusal.error = SFRAME_ERR_NOT_ELF;
	else if (answer->size > min_t(u64, memory.env.max_bytes, INT_MAX))
		refusal.error = SFRAME_ERR_TOO_LARGE;
	else
		data = sframe_alloc(&memory.env, answer->size, &refusal);

	if (data && copy_from_user(data, u64_to_user_ptr(answer->data), answer->size))
		refusal.error = SFRAME_ERR_READ;
	else if (data)
		table = compile_copy(&memory.env, data, answer, code, &refusal);
	env_free(&memory.env, data);

	answer->error = refusal.error;
	answer->error_offset = refusal.offset;
	return table;
}
