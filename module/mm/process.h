/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon can ask about one address of a process, and what it can say about it. */
#ifndef SFU_PROCESS_H
#define SFU_PROCESS_H

#include <linux/mm_types.h>

#include "files/known.h"
#include "mm/mappings.h"

/* All sleep, and need no lock. The caller keeps @mm's mm_users above zero. */

/*
 * Gives a reference to the ELF file that is mapped at @address, as code or not, with
 * its own table loaded, and a hold on it. For a copy of a file's code that is listed,
 * it gives the file alone. Otherwise it gives an error pointer. @uid pays for a new file.
 * If it is the file @changed_id, it is read anew.
 */
struct sfu_file *sfu_process_file_at(struct mm_struct *mm, unsigned long address, kuid_t uid,
				     u64 changed_id, struct sfu_hold **hold);

/* As SFRAME_IOC_NEXT_DOUBT. @uid pays for what an update finds. */
int sfu_process_next_doubt(struct mm_struct *mm, kuid_t uid, struct sframe_region *region);

/* As SFRAME_IOC_SET_REGION. Returns 1 if that changes the list. */
int sfu_process_set_region(struct mm_struct *mm, struct sfu_code *code, bool differs);

#endif /* SFU_PROCESS_H */
