// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/elf.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "arch.h"
#include "compat.h"
#include "core/load.h"
#include "files/alloc.h"
#include "files/budget.h"
#include "files/loader.h"

/* Linkers put the program headers and the build id within this much. */
#define HEAD_BYTES SZ_1K

struct user_env {
	struct sframe_env env;
	kuid_t uid;
};

struct loader {
	struct user_env memory;
	struct sframe_reader reader;
	const struct sfu_origin *origin;
	struct sframe_layout layout;
	struct sframe_refusal refusal;
	bool has_layout;
	u64 digest;		/* of all that was read */
};

static void *env_alloc(struct sframe_env *env, size_t size, enum sframe_error *error)
{
	return sfu_alloc(container_of(env, struct user_env, env)->uid, size, error);
}

static void env_free(struct sframe_env *env, void *memory)
{
	sfu_free(memory);
}

static void env_yield(struct sframe_env *env)
{
	cond_resched();
}

static void init_env(struct user_env *memory, kuid_t uid)
{
	memory->uid = uid;
	memory->env = (struct sframe_env){
		.alloc = env_alloc,
		.free = env_free,
		.yield = env_yield,
		.max_bytes = sfu_max_file_bytes(),
		.hash_seed = get_random_u64(),
	};
}

static bool read_origin(struct sframe_reader *reader, u64 offset, void *buffer, size_t length)
{
	struct loader *loader = container_of(reader, struct loader, reader);

	if (!sfu_origin_read(loader->origin, offset, buffer, length))
		return false;
	loader->digest = sframe_hash(loader->digest, buffer, length);
	return true;
}

static struct sframe_table *load_once(struct loader *loader)
{
	loader->digest = 0;
	loader->refusal = (struct sframe_refusal){};
	loader->has_layout = sframe_read_layout(&loader->reader, SFU_ARCH_ABI, &loader->layout,
						&loader->refusal);
	if (!loader->has_layout)
		return NULL;
	return sframe_load(&loader->memory.env, &loader->reader, &loader->layout, &loader->refusal);
}

static int load_own_table(const struct sfu_origin *origin, struct sfu_file *file, kuid_t uid)
{
	static const struct sframe_refusal no_memory = { .error = SFRAME_ERR_NO_MEMORY };
	struct loader *loader = kmalloc(sizeof(*loader), GFP_KERNEL | __GFP_NOWARN);
	struct inode *inode = origin->open_file ? file_inode(origin->open_file) : NULL;
	struct sframe_table *table;
	bool changed = false;
	u64 digest;

	if (!loader) {
		sfu_file_set_own(file, NULL, NULL, &no_memory, uid);
		return -ENOMEM;
	}
	init_env(&loader->memory, uid);
	loader->origin = origin;
	loader->reader.read = read_origin;
	loader->reader.size = file->identity.size;
	table = load_once(loader);

	/* A write under way need not show in the times, but it shows in a second reading. */
	if (inode && (file->fresh || inode_is_open_for_write(inode)) &&
	    !sframe_error_is_transient(loader->refusal.error)) {
		digest = loader->digest;
		sfu_free(table);
		table = load_once(loader);
		changed = digest != loader->digest &&
			  !sframe_error_is_transient(loader->refusal.error);
	}
	if (changed || (inode && !sfu_identity_is_current(&file->identity, inode))) {
		sfu_free(table);
		table = NULL;
		loader->has_layout = false;
		sframe_refuse(&loader->refusal, SFRAME_ERR_CHANGED, 0);
	}
	sfu_file_set_own(file, loader->has_layout ? &loader->layout.code : NULL, table,
			 &loader->refusal, uid);
	kfree(loader);
	return 0;
}

static struct sfu_file *create_file(const struct file *open_file,
				    const struct sfu_identity *identity, bool fresh, kuid_t uid)
{
	struct sfu_file *file;
	const char *path;
	char *buffer;

	if (!open_file)
		return sfu_file_create(identity, false, "[vdso]", uid);
	buffer = kmalloc(PATH_MAX, GFP_KERNEL | __GFP_NOWARN);
	if (!buffer)
		return NULL;
	path = d_path(file_user_path(open_file), buffer, PATH_MAX);
	if (IS_ERR(path))
		path = "[path too long]";
	/* The end of a long path says more than its start. */
	if (strlen(path) >= SFRAME_PATH_BYTES)
		path += strlen(path) - (SFRAME_PATH_BYTES - 1);
	file = sfu_file_create(identity, fresh, path, uid);
	kfree(buffer);
	return file;
}

/* Each exec pays for this once for each file, so it is a plain loop over whole words. */
static u64 hash_head(const u64 *head)
{
	unsigned int i;
	u64 hash = 0;

	for (i = 0; i < HEAD_BYTES / sizeof(*head); i += 2)
		hash = sframe_mix(hash + head[i], head[i + 1]);
	return hash;
}

static int identify_head(const struct sfu_origin *origin, struct sfu_identity *identity)
{
	int err = 0;
	u64 *head;

	if (identity->size < SELFMAG)
		return -ENOEXEC;
	head = kzalloc(HEAD_BYTES, GFP_KERNEL | __GFP_NOWARN);
	if (!head)
		return -ENOMEM;
	if (!sfu_origin_read(origin, 0, head, min_t(loff_t, identity->size, HEAD_BYTES)))
		err = -EIO;
	else if (memcmp(head, ELFMAG, SELFMAG))
		err = -ENOEXEC;
	else
		identity->head_hash = hash_head(head);
	kfree(head);
	return err;
}

static struct sfu_file *find_or_create(const struct sfu_origin *origin, kuid_t uid)
{
	struct sfu_identity identity;
	struct sfu_file *file;
	bool fresh;
	int err;

	/* The contents are read after this, so any later write changes the identity. */
	sfu_origin_identify(origin, &identity);
	fresh = sfu_origin_is_fresh(origin);
	err = origin->open_file ? identify_head(origin, &identity) : 0;
	if (err)
		return ERR_PTR(err);

	file = fresh ? NULL : sfu_file_find(&identity);
	if (!file)
		file = create_file(origin->open_file, &identity, fresh, uid);
	return file ?: ERR_PTR(-ENOMEM);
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
	struct sfu_file *file = find_or_create(origin, uid);
	int err;

	if (IS_ERR(file) || sfu_file_is_loaded(file))
		return file;
	err = load_own_table(origin, file, uid);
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
	struct sframe_table *table = NULL;
	struct sframe_refusal refusal = {};
	struct user_env memory;
	void *data = NULL;

	init_env(&memory, uid);
	if (!code)
		refusal.error = SFRAME_ERR_NOT_ELF;
	else if (supply->size > min_t(u64, memory.env.max_bytes, INT_MAX))
		refusal.error = SFRAME_ERR_TOO_LARGE;
	else
		data = sframe_alloc(&memory.env, supply->size, &refusal);

	if (data && copy_from_user(data, u64_to_user_ptr(supply->data), supply->size)) {
		sfu_free(data);
		return -EFAULT;
	}
	if (data)
		table = compile_supplied(&memory.env, data, supply, code, &refusal);
	sfu_free(data);

	supply->error = refusal.error;
	supply->error_offset = refusal.offset;
	supply->bad_functions = table ? table->bad_functions : 0;
	sfu_file_set_supplied(file, table, refusal.error, uid);
	return 0;
}
