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

bool sfu_resync(struct sfu_space *space, const struct sfu_change *change, kuid_t uid,
		int *missed_requests);

#endif /* SFU_RESYNC_H */
