/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets a task that is being profiled wait for the daemon, so that its first sample is exact. */
#ifndef SFU_WAIT_H
#define SFU_WAIT_H

#include "files/file.h"

/* It is killable and bounded. Hold no lock. */
void sfu_wait_for_answer(struct sfu_file *file);

/* The rest need sfu_files_lock. */

/* The current task has become the daemon. */
void sfu_wait_allow(void);
void sfu_wait_forbid(void);
/* The daemon has shown that it still runs. */
void sfu_wait_note_daemon(void);
/* After whatever can end a wait for @file. */
void sfu_wait_wake(const struct sfu_file *file);

void sfu_wait_status(struct sframe_status *status);

#endif /* SFU_WAIT_H */
