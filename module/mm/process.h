/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the daemon can ask about one address of a process, and what it can say about it. */
#ifndef SFU_PROCESS_H
#define SFU_PROCESS_H

#include <linux/mm_types.h>

#include "files/known.h"
#include "mm/mappings.h"

/* Both sleep, and need no lock. The caller keeps @mm's mm_users above zero. */

/*
 * Gives a reference to the ELF file that is mapped at @address, as code or not, with
 * its own table loaded, and a hold on it. For a copy of a file's code that is listed,
 * it gives the file alone. Otherwise it gives an error pointer. @uid pays for a new file.
 */
struct sfu_file *sfu_process_file_at(struct mm_struct *mm, unsigned long address, kuid_t uid,
				     struct sfu_hold **hold);

/*
 * Servers copy their code onto anonymous memory at the same address, to get huge
 * pages. This lists such a copy as the file's code, or with no file, unlists it.
 */
int sfu_process_set_copy(struct mm_struct *mm, const struct sfu_code *code);

#endif /* SFU_PROCESS_H */
