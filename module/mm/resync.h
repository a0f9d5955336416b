/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_RESYNC_H
#define SFU_RESYNC_H

#include "mm/space.h"

struct sfu_change {
	/* What was just mapped or made executable. It is read, whatever is known about it. */
	unsigned long start;
	unsigned long end;
	/* Look at the rest of the address space too. */
	bool everything;
};

enum sfu_resync_result {
	SFU_RESYNC_COMPLETE,
	SFU_RESYNC_LACKING,	/* something is missing that a later attempt may find */
	SFU_RESYNC_STOPPED,	/* the same, and some mappings were not looked at */
};

enum sfu_resync_result sfu_resync(struct sfu_space *space, const struct sfu_change *change,
				  const kuid_t *payer, int *missed_requests);

#endif /* SFU_RESYNC_H */
