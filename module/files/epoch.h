/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells each CPU which of its cached rules are from a table that has been replaced. */
#ifndef SFU_EPOCH_H
#define SFU_EPOCH_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <asm/barrier.h>

/* Files share these by their ids, so one may lose its cached rules for another's sake. */
#define SFU_EPOCH_SLOTS 256

struct sfu_epochs {
	unsigned long current_epoch;
	unsigned long replaced_in[SFU_EPOCH_SLOTS];
};

extern struct sfu_epochs sfu_epochs;

/* Once the new table is in force. The caller serialises it. */
void sfu_table_replaced(u32 file_id);

static inline unsigned long sfu_table_epoch(void)
{
	/* Whoever sees an epoch also sees its table, and which file that is for. */
	return smp_load_acquire(&sfu_epochs.current_epoch);
}

static inline bool sfu_table_may_be_newer(u32 file_id, unsigned long epoch)
{
	return READ_ONCE(sfu_epochs.replaced_in[file_id % SFU_EPOCH_SLOTS]) > epoch;
}

#endif /* SFU_EPOCH_H */
