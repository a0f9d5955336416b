/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the known file that a VMA maps, or makes one. The caller holds the mmap lock. */
#ifndef SFU_RECOGNISE_H
#define SFU_RECOGNISE_H

#include <linux/mm_types.h>

#include "files/known.h"

/* False for anonymous memory and for devices, which can never have a table. */
bool sfu_may_have_file(const struct vm_area_struct *vma);

/*
 * For a hook, so it takes no lock and does not sleep. Gives a reference to a file
 * that needs no more work, NULL if @vma maps no ELF file, or else -EAGAIN.
 */
struct sfu_file *sfu_recognise_at_once(const struct vm_area_struct *vma);

/*
 * Sleeps, but does no I/O. Gives a reference, NULL as above, -ENOMEM, or -EAGAIN
 * if sfu_read_first_page() is needed first. @uid is charged for a new file.
 * @earlier can be the file that @vma was found to map before.
 */
struct sfu_file *sfu_recognise(const struct vm_area_struct *vma, struct sfu_file *earlier,
			       kuid_t uid);

void sfu_recognise_exit(void);

#endif /* SFU_RECOGNISE_H */
