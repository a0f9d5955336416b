/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows each address space from its fork to its exit. Nearly always a hook can
 * list new code at once. Otherwise it starts an update, which calls sfu_sync(): in
 * the same task, on its way back to user space, or if that cannot be, in a worker.
 */
#ifndef SFU_UPDATE_H
#define SFU_UPDATE_H

#include <linux/mm_types.h>

#include <sframe/uapi.h>

void sfu_update_start(void);
/* Waits for the updates and loads that are pending. Updates that have not begun read nothing. */
void sfu_update_stop(void);
/* Once the hooks are gone and no update is pending. It frees all spaces. */
void sfu_update_exit(void);

/* From the hooks. They do not sleep. */
void sfu_update_mapped(struct vm_area_struct *vma);
void sfu_update_moved(struct vm_area_struct *vma, unsigned long to, unsigned long size);
void sfu_update_forked(struct mm_struct *parent_mm, struct mm_struct *child_mm);
void sfu_update_exited(struct mm_struct *mm);

/* Has a worker read the whole address space. The caller keeps its mm_users above zero. */
void sfu_update_running(struct mm_struct *mm, kuid_t uid);

/* How many updates and loads have yet to end. */
u64 sfu_update_count_pending(void);
void sfu_update_status(struct sframe_status *status);

#endif /* SFU_UPDATE_H */
