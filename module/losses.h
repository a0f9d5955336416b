/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When memory is short or a read fails, a mapping can go unlisted or a file unread.
 * The module does not try again by itself. It counts the loss and tells the daemon,
 * which then has all processes scanned.
 */
#ifndef SFU_LOSSES_H
#define SFU_LOSSES_H

#include <linux/types.h>

/* Any context. */
void sfu_losses_add(void);
u64 sfu_losses_count(void);

/* Whether there has been a loss since the last sfu_losses_acknowledge(). */
bool sfu_losses_are_new(void);
void sfu_losses_acknowledge(void);

#endif /* SFU_LOSSES_H */
