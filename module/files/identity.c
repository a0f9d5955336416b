// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/backing-dev-defs.h>
#include <linux/elf.h>
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/sizes.h>

#include "compat.h"
#include "files/identity.h"

/* Linkers put the program headers and the build id within this much. */
#define HEAD_BYTES SZ_1K

static __always_inline u64 mix_pair(u64 hash, const u64 *words)
{
	/* A page of the file can be written meanwhile. Its hash then matches nothing. */
	return data_race(rol64(hash + words[0], 29) ^ words[1]) * GOLDEN_RATIO_64;
}

/*
 * Each exec pays for this once for each file, so it is not siphash. It only has to
 * notice accidents: whoever can forge a collision can already write to the file.
 */
static u64 hash_head(const u64 *head)
{
	const u64 *words;
	u64 hash = 0;

	for (words = head; words < head + HEAD_BYTES / sizeof(*head); words += 16) {
		hash = mix_pair(mix_pair(hash, words), words + 2);
		hash = mix_pair(mix_pair(hash, words + 4), words + 6);
		hash = mix_pair(mix_pair(hash, words + 8), words + 10);
		hash = mix_pair(mix_pair(hash, words + 12), words + 14);
	}
	return hash;
}

static int identify_head(struct address_space *mapping, u64 *hash)
{
	struct folio *folio = sfu_cached_folio(mapping, 0);
	const void *head;
	int err = -EAGAIN;

	/* A JIT's memfd often begins with a hole, which reads as zeros. */
	if (!folio)
		return sfu_is_shmem_hole(mapping, 0) ? -ENOEXEC : -EAGAIN;
	if (folio_test_uptodate(folio)) {
		head = page_address(folio_file_page(folio, 0));
		err = data_race(memcmp(head, ELFMAG, SELFMAG)) ? -ENOEXEC : 0;	/* see mix_pair() */
		if (!err)
			*hash = hash_head(head);
	}
	folio_put(folio);
	return err;
}

int sfu_identify(struct inode *inode, struct sfu_identity *identity)
{
	identity->backing_id = inode->i_sb->s_bdi->id;
	identity->inode = inode->i_ino;
	identity->device = inode->i_sb->s_dev;
	identity->generation = inode->i_generation;
	identity->size = i_size_read(inode);
	identity->head_hash = 0;
	/* No lock keeps the times still. One that is read halfway through a change matches nothing. */
	identity->mtime = data_race(inode_get_mtime(inode));
	identity->ctime = data_race(inode_get_ctime(inode));	/* likewise */

	if (identity->size < SELFMAG)
		return -ENOEXEC;
	/* DAX has no page cache to look in, and the file systems that offer it keep their times. */
	return IS_DAX(inode) ? 0 : identify_head(inode->i_mapping, &identity->head_hash);
}

/* Programs delete libraries that they have mapped, which changes ctime, so that is ignored. */
bool sfu_identity_is_current(const struct sfu_identity *identity, const struct inode *inode)
{
	struct timespec64 mtime = data_race(inode_get_mtime(inode));	/* see sfu_identify() */

	return identity->size == i_size_read(inode) && timespec64_equal(&identity->mtime, &mtime);
}

unsigned long sfu_jiffies_until_ctime_is_past(struct inode *inode)
{
	struct timespec64 ctime = data_race(inode_get_ctime(inode));	/* see sfu_identify() */
	struct timespec64 now = current_time(inode);

	/* A ctime that is far ahead comes from another machine's clock, and says nothing. */
	if (timespec64_compare(&ctime, &now) < 0 || ctime.tv_sec > now.tv_sec + 1)
		return 0;
	ctime = timespec64_sub(ctime, now);
	/* The clock that files use moves only at a tick, and the conversion rounds down. */
	return nsecs_to_jiffies(timespec64_to_ns(&ctime) + inode->i_sb->s_time_gran) + 2;
}

bool sfu_is_fresh(struct inode *inode)
{
	return mapping_writably_mapped(inode->i_mapping) || sfu_jiffies_until_ctime_is_past(inode);
}
