/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_RESYNC_H
#define SFU_RESYNC_H

#include "space.h"

bool sfu_resync(struct sfu_space *space, unsigned long start, unsigned long end, bool rescan);

#endif /* SFU_RESYNC_H */
