/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counts work that rmmod has to wait for. A module reference for each piece would
 * make rmmod fail on any busy machine. But a piece can hang with a file system,
 * so while one has taken seconds, the module is held and rmmod is refused.
 */
#ifndef SFU_BUSY_H
#define SFU_BUSY_H

void sfu_busy_init(void);
/* Waits until all work has ended, and its tasks have left the module's code. */
void sfu_busy_exit(void);

/* These do not sleep. After the end, the task must not sleep in the module. */
unsigned int sfu_busy_begin(void);
void sfu_busy_end(unsigned int period);

#endif /* SFU_BUSY_H */
