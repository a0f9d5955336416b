/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Goes through the running processes, for what no hook has reported. */
#ifndef SFU_SCAN_H
#define SFU_SCAN_H

/* Starts an update for each. */
void sfu_scan(void);

/* The same, and waits for the updates, but not for a file system that hangs. */
void sfu_scan_at_insmod(void);

#endif /* SFU_SCAN_H */
