// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/elf.h>
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat.h"
#include "files/read.h"
#include "files/recognise.h"

/* Linkers put the program headers and the build id within this much. */
#define HEAD_BYTES	SZ_1K
#define CHUNK_BYTES	SZ_4K
#define MAX_DIGESTED	SZ_1G

static struct sfu_file *create_file(const struct file *open_file,
				    const struct sfu_identity *identity, bool fresh, kuid_t uid)
{
	struct sfu_file *file;
	const char *path;
	char *buffer;

	if (!open_file)
		return sfu_file_create(identity, NULL, false, "[vdso]", uid);
	buffer = kmalloc(PATH_MAX, GFP_KERNEL | __GFP_NOWARN);
	if (!buffer)
		return NULL;
	path = d_path(sfu_file_user_path(open_file), buffer, PATH_MAX);
	if (IS_ERR(path))
		path = "[path too long]";
	/* The end of a long path says more than its start. */
	if (strlen(path) >= SFRAME_PATH_BYTES)
		path += strlen(path) - (SFRAME_PATH_BYTES - 1);
	file = sfu_file_create(identity, file_inode(open_file), fresh, path, uid);
	kfree(buffer);
	return file;
}

static __always_inline u64 mix_pair(u64 hash, const u64 *words)
{
	/* A page of the file can be written meanwhile. Its hash then matches nothing. */
	return data_race(rol64(hash + words[0], 29) ^ words[1]) * GOLDEN_RATIO_64;
}

/* Each exec pays for this once for each file. Each step is one to one, so any one changed word shows. */
static int hash_head(const u64 *head, struct sfu_identity *identity)
{
	const u64 *words;
	u64 hash = 0;

	if (data_race(memcmp(head, ELFMAG, SELFMAG)))	/* see mix_pair() */
		return -ENOEXEC;
	for (words = head; words < head + HEAD_BYTES / sizeof(*head); words += 8) {
		hash = mix_pair(mix_pair(hash, words), words + 2);
		hash = mix_pair(mix_pair(hash, words + 4), words + 6);
	}
	identity->head_hash = hash;
	return 0;
}

static noinline int hash_copy_of_head(const struct sfu_origin *origin, struct sfu_identity *identity)
{
	u64 *head = kzalloc(HEAD_BYTES, GFP_KERNEL | __GFP_NOWARN);
	int err = -EIO;

	if (!head)
		return -ENOMEM;
	if (sfu_origin_read(origin, 0, head, min_t(loff_t, identity->size, HEAD_BYTES)))
		err = hash_head(head, identity);
	kfree(head);
	return err;
}

static int identify_head(const struct sfu_origin *origin, struct sfu_identity *identity)
{
	struct page *page = NULL;
	int err;

	if (identity->size < SELFMAG)
		return -ENOEXEC;
	if (!sfu_read_is_possible(origin->open_file)) {
		sfu_file_count_given_up();
		return -ENOEXEC;
	}
	/* Whoever maps an ELF file has nearly always just read its header. */
	if (identity->size >= HEAD_BYTES)
		page = sfu_read_first_page(origin->open_file);
	if (!page)
		return hash_copy_of_head(origin, identity);
	err = hash_head(page_address(page), identity);
	put_page(page);
	return err;
}

int sfu_digest_code(const struct sfu_origin *origin, const struct sfu_file *file, u64 *digest)
{
	const struct sframe_code *code = sfu_file_code(file);
	const struct sframe_segment *segment;
	u64 left = MAX_DIGESTED, done, size;
	int err = 0;
	u8 *chunk;

	if (!code)
		return -ENOEXEC;
	chunk = kmalloc(CHUNK_BYTES, GFP_KERNEL | __GFP_NOWARN);
	if (!chunk)
		return -ENOMEM;
	*digest = 0;
	for (segment = code->segments; segment < code->segments + code->num_segments; segment++) {
		if (segment->size > left)
			err = -EFBIG;
		left -= segment->size;
		for (done = 0; !err && done < segment->size; done += size) {
			size = min_t(u64, segment->size - done, CHUNK_BYTES);
			if (sfu_origin_read(origin, segment->offset + done, chunk, size))
				*digest = sframe_hash(*digest, chunk, size);
			else
				err = -EIO;
		}
	}
	kfree(chunk);
	return err;
}

/* No daemon may be there to make a kept table again, so it survives ln, chmod and touch. */
static noinline struct sfu_file *find_kept(const struct sfu_origin *origin,
					   const struct sfu_identity *identity, bool fresh)
{
	const struct inode *inode = sfu_origin_inode(origin);
	u64 expected, digest;
	struct sfu_file *file;
	int err;

	if (!inode || mapping_writably_mapped(inode->i_mapping))
		return NULL;
	file = sfu_file_find_kept(identity, inode, &expected);
	if (!file)
		return NULL;
	err = sfu_digest_code(origin, file, &digest);
	if (err || digest != expected) {
		sfu_file_put(file);
		return ERR_PTR(err);
	}
	if (!fresh)
		sfu_file_set_times(file, identity);
	return file;
}

/* The contents are read after this, so any later write changes the identity. */
static int identify(const struct sfu_origin *origin, struct sfu_identity *identity, bool *fresh)
{
	sfu_origin_identify(origin, identity);
	*fresh = sfu_origin_is_fresh(origin);
	return origin->open_file ? identify_head(origin, identity) : 0;
}

struct sfu_file *sfu_recognise(const struct sfu_origin *origin, kuid_t uid)
{
	const struct inode *inode = sfu_origin_inode(origin);
	struct sfu_identity identity;
	struct sfu_file *file;
	bool fresh;
	int err;

	err = identify(origin, &identity, &fresh);
	/* Each who maps a fresh file compiles it. For all but the first, it is cheaper to wait. */
	if (!err && fresh && !mapping_writably_mapped(inode->i_mapping) &&
	    sfu_file_was_fresh(&identity, inode)) {
		schedule_timeout_killable(1);
		err = identify(origin, &identity, &fresh);
	}
	if (err)
		return ERR_PTR(err);

	file = fresh ? NULL : sfu_file_find(&identity, inode);
	if (!file)
		file = find_kept(origin, &identity, fresh);
	if (!file)
		file = create_file(origin->open_file, &identity, fresh, uid);
	return file ?: ERR_PTR(-ENOMEM);
}
