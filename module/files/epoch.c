// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cache.h>

#include "files/epoch.h"

struct sfu_epochs sfu_epochs __read_mostly;

void sfu_table_replaced(u32 file_id)
{
	unsigned long epoch = sfu_epochs.current_epoch + 1;

	WRITE_ONCE(sfu_epochs.replaced_in[file_id % SFU_EPOCH_SLOTS], epoch);
	/* Pairs with the acquire in sfu_table_epoch(). */
	smp_store_release(&sfu_epochs.current_epoch, epoch);
}
