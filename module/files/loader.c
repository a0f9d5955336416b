// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/random.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat.h"
#include "core/load.h"
#include "files/alloc.h"
#include "files/budget.h"
#include "files/loader.h"
#include "files/recognise.h"

struct user_env {
	struct sframe_env env;
	struct sfu_attempt attempt;
	size_t held;
};

struct loader {
	struct user_env memory;
	struct sframe_reader reader;
	const struct sfu_origin *origin;
	struct sframe_layout layout;
	bool has_layout;
	u64 digest;		/* of all that was read */
};

static void *env_alloc(struct sframe_env *env, size_t size, enum sframe_error *error)
{
	struct user_env *memory = container_of(env, struct user_env, env);
	void *block = sfu_alloc(memory->attempt.uid, size, error);

	memory->held += sfu_charged_bytes(block);
	if (!block && *error != SFRAME_ERR_NO_MEMORY)
		memory->attempt.needs = size_add(memory->held, sfu_bytes_to_charge(size));
	return block;
}

static void env_free(struct sframe_env *env, void *block)
{
	container_of(env, struct user_env, env)->held -= sfu_charged_bytes(block);
	sfu_free(block);
}

static void env_yield(struct sframe_env *env)
{
	cond_resched();
}

static void init_env(struct user_env *memory, kuid_t uid)
{
	memory->env = (struct sframe_env){
		.alloc = env_alloc,
		.free = env_free,
		.yield = env_yield,
		.max_bytes = sfu_max_file_bytes(),
		.hash_seed = get_random_u64(),
	};
	memory->attempt = (struct sfu_attempt){ .uid = uid, .max_file_bytes = memory->env.max_bytes };
	memory->held = 0;
}

static bool read_origin(struct sframe_reader *reader, u64 offset, void *buffer, size_t length)
{
	struct loader *loader = container_of(reader, struct loader, reader);

	if (!sfu_origin_read(loader->origin, offset, buffer, length))
		return false;
	loader->digest = sframe_hash(loader->digest, buffer, length);
	return true;
}

static void discard_table(struct user_env *memory)
{
	env_free(&memory->env, memory->attempt.table);
	memory->attempt.table = NULL;
}

static void load_once(struct loader *loader)
{
	struct sfu_attempt *attempt = &loader->memory.attempt;

	loader->digest = 0;
	attempt->refusal = (struct sframe_refusal){};
	loader->has_layout = sframe_read_layout(&loader->reader, SFU_ARCH_ABI, &loader->layout,
						&attempt->refusal);
	if (loader->has_layout)
		attempt->table = sframe_load(&loader->memory.env, &loader->reader, &loader->layout,
					     &attempt->refusal);
}

static int load_own_table(const struct sfu_origin *origin, struct sfu_file *file, kuid_t uid)
{
	static const struct sfu_attempt no_memory = { .refusal.error = SFRAME_ERR_NO_MEMORY };
	struct loader *loader = kmalloc(sizeof(*loader), GFP_KERNEL | __GFP_NOWARN);
	const struct inode *inode = sfu_origin_inode(origin);
	struct sframe_refusal *refusal;
	bool changed = false;
	u64 digest;

	if (!loader) {
		sfu_file_set_own(file, NULL, &no_memory);
		return -ENOMEM;
	}
	init_env(&loader->memory, uid);
	refusal = &loader->memory.attempt.refusal;
	loader->origin = origin;
	loader->reader.read = read_origin;
	loader->reader.size = file->identity.size;
	load_once(loader);

	/* A write under way need not show in the times, but it shows in a second reading. */
	if (inode && (file->fresh || inode_is_open_for_write(inode)) &&
	    !sframe_error_is_transient(refusal->error)) {
		digest = loader->digest;
		discard_table(&loader->memory);
		load_once(loader);
		changed = digest != loader->digest && !sframe_error_is_transient(refusal->error);
	}
	if (changed || (inode && !sfu_identity_is_current(&file->identity, inode))) {
		discard_table(&loader->memory);
		loader->has_layout = false;
		sframe_refuse(refusal, SFRAME_ERR_CHANGED, 0);
	}
	sfu_file_set_own(file, loader->has_layout ? &loader->layout.code : NULL,
			 &loader->memory.attempt);
	kfree(loader);
	return 0;
}

static int load_in_turn(const struct sfu_origin *origin, struct sfu_file *file, kuid_t uid)
{
	if (sfu_file_is_loaded(file))
		return 0;
	if (!sfu_file_own_is_hopeless(file, uid))
		return load_own_table(origin, file, uid);
	sfu_budget_count_refusal();
	return 0;
}

/**
 * sfu_load - find or make the file for an origin, and load its own table
 * @origin: the caller keeps its open file alive
 * @uid: who is charged for whatever is new
 *
 * Context: Sleeps for as long as the file system does. Hold no lock.
 * Return: a reference; -ENOEXEC if it is not ELF, as with a JIT's code; or
 * another error pointer if a later attempt may do better.
 */
struct sfu_file *sfu_load(const struct sfu_origin *origin, kuid_t uid)
{
	struct sfu_file *file = sfu_recognise(origin, uid);
	int err;

	if (IS_ERR(file) || sfu_file_is_loaded(file))
		return file;
	/* The table of a task that takes too long reaches this mapping too, when it is ready. */
	if (!sfu_turn_take(&file->turn, uid))
		return file;
	err = load_in_turn(origin, file, uid);
	sfu_turn_end(&file->turn);
	if (!err)
		return file;
	sfu_file_put(file);
	return ERR_PTR(err);
}

static struct sframe_table *compile_supplied(struct sframe_env *env, const void *data,
					     const struct sframe_supply *supply,
					     const struct sframe_code *code,
					     struct sframe_refusal *refusal)
{
	struct sframe_section section;

	if (!sframe_read_header(&section, data, supply->size, supply->address, refusal))
		return NULL;
	section.allow_extended = true;
	return sframe_compile(env, &section, code, refusal);
}

int sfu_load_supplied(struct sfu_file *file, struct sframe_supply *supply, kuid_t uid)
{
	const struct sframe_code *code = sfu_file_code(file);
	struct user_env memory;
	struct sfu_attempt *attempt = &memory.attempt;
	void *data = NULL;

	init_env(&memory, uid);
	if (!code)
		attempt->refusal.error = SFRAME_ERR_NOT_ELF;
	else if (supply->size > min_t(u64, memory.env.max_bytes, INT_MAX))
		attempt->refusal.error = SFRAME_ERR_TOO_LARGE;
	else
		data = sframe_alloc(&memory.env, supply->size, &attempt->refusal);

	if (data && copy_from_user(data, u64_to_user_ptr(supply->data), supply->size)) {
		sfu_free(data);
		return -EFAULT;
	}
	if (data)
		attempt->table = compile_supplied(&memory.env, data, supply, code, &attempt->refusal);
	sfu_free(data);

	supply->error = attempt->refusal.error;
	supply->error_offset = attempt->refusal.offset;
	supply->bad_functions = attempt->table ? attempt->table->bad_functions : 0;
	sfu_file_set_supplied(file, attempt);
	return 0;
}
