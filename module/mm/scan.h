/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Goes through the running processes, for what no hook will report. */
#ifndef SFU_SCAN_H
#define SFU_SCAN_H

enum sfu_scan_kind {
	SFU_SCAN_ALL,
	SFU_SCAN_UNKNOWN,
	SFU_SCAN_MISSED_REQUESTS,
};

/* Starts an update for each process of that kind. */
void sfu_scan(enum sfu_scan_kind which);

/* These also wait for the updates, but not for a file system that hangs. */
void sfu_scan_all_and_wait(void);
void sfu_scan_at_insmod(void);

#endif /* SFU_SCAN_H */
