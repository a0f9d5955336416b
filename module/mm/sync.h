/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes a space's list agree with its VMAs. A mapping is listed under the mmap
 * lock, so the list cannot get an older state than it has. Only then is the file's
 * table read, with no lock held. It reaches all mappings of the file at once.
 */
#ifndef SFU_SYNC_H
#define SFU_SYNC_H

#include "files/loader.h"
#include "mm/space.h"

struct sfu_sync_range {
	unsigned long start;
	unsigned long end;
	bool is_new;		/* the range has just been mapped, so what is listed there is old */
	enum sfu_patience patience;
	kuid_t uid;		/* who is charged for whatever is new */
	bool keeps_regions;	/* the list has had each change, so what the daemon has said still holds */
};

/* What @vma is, if it is @file's code and equals that. */
struct sfu_code sfu_sync_code_of(const struct vm_area_struct *vma, struct sfu_file *file);

/*
 * For a hook, with the mmap lock held for writing. It does not sleep, and takes no
 * lock. False if sfu_sync() is needed, as it is for the first mapping of a file.
 */
bool sfu_sync_at_once(struct sfu_space *space, const struct vm_area_struct *vma);

/* Sleeps for as long as a file system does, so hold no lock. False if something was left out. */
bool sfu_sync(struct sfu_space *space, const struct sfu_sync_range *sync);

#endif /* SFU_SYNC_H */
