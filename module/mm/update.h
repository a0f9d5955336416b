/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides when an address space is read again, and by whom. */
#ifndef SFU_UPDATE_H
#define SFU_UPDATE_H

#include <linux/mm_types.h>

#include <sframe/uapi.h>

void sfu_update_start(void);
/* Pending updates then end without reading anything. */
void sfu_update_stop(void);
/* Once the hooks are gone and no update is pending. It frees all spaces. */
void sfu_update_exit(void);

/* From the hooks. They do not sleep. */
void sfu_update_mapped(struct vm_area_struct *vma);
void sfu_update_moved(struct vm_area_struct *vma, unsigned long to, unsigned long size);
void sfu_update_forked(struct mm_struct *parent_mm, struct mm_struct *child_mm);
void sfu_update_exited(struct mm_struct *mm);

/* For these two, the caller keeps @mm's mm_users above zero. */
bool sfu_update_missed_requests(const struct mm_struct *mm);
/* Has a worker read the whole address space. */
void sfu_update_running(struct mm_struct *mm, kuid_t uid);

/* Until no update is pending, or until @deadline in jiffies. */
void sfu_update_wait(unsigned long deadline);

void sfu_update_status(struct sframe_status *status);

#endif /* SFU_UPDATE_H */
