/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A descriptor through which user space reads a known file. To open the file itself
 * would break leases, raise fsnotify events and keep its mount busy.
 */
#ifndef SFU_STAND_IN_H
#define SFU_STAND_IN_H

#include <linux/fs.h>

#include "files/known.h"

/* Takes over both references, and @hold can be NULL. Gives an error pointer if it fails. */
struct file *sfu_stand_in_create(struct sfu_file *file, struct sfu_hold *hold);

/* Hands over an answer that was made from what @stand_in gave. -EBADF if that is no stand-in. */
int sfu_stand_in_answer(struct file *stand_in, struct sframe_answer *answer);

#endif /* SFU_STAND_IN_H */
