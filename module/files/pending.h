/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The files that wait for the daemon. The module notes that a file with no answer
 * has been mapped, and keeps it readable. The daemon decides all else: which file
 * is next, who pays for its table, and when to try again.
 */
#ifndef SFU_PENDING_H
#define SFU_PENDING_H

#include "files/file.h"
#include "files/read.h"

/* These two take no lock. */
bool sfu_pending_has_news(void);
bool sfu_pending_is_scan_due(void);
/* Whether a daemon is attached, and has not answered for @file. */
bool sfu_pending_is_wanted(const struct sfu_file *file);

/* The rest need sfu_files_lock. */

void sfu_pending_attach(void);
void sfu_pending_detach(void);

/* @uid has mapped @file. Does nothing unless it is wanted. False if there is no memory. */
bool sfu_pending_add(struct sfu_file *file, const struct sfu_source *source, kuid_t uid);
/* A file that has been mapped since the daemon was last told of it, or NULL. It stays pending. */
struct sfu_file *sfu_pending_take_news(void);
/* Returns whether it was pending. */
bool sfu_pending_remove(struct sfu_file *file);

/* Running processes need a scan. It is due until one that starts later has ended. */
void sfu_pending_need_scan(void);
u64 sfu_pending_begin_scan(void);
void sfu_pending_end_scan(u64 number);

void sfu_pending_count_given_up(enum sframe_given_up cause, const char *path);
void sfu_pending_status(struct sframe_status *status);

#endif /* SFU_PENDING_H */
