/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Uprobes divert a task through a page of their own. These tell where it would
 * be without them. They are for the sample path, and a task that has a utask.
 */
#ifndef SFU_PROBES_H
#define SFU_PROBES_H

#include <linux/types.h>

void sfu_probes_real_registers(u64 *pc, u64 *sp);

/*
 * If a probe put @address there, replaces it with the original. The frame that it
 * returns to has its SP at @sp, or at most @slack above.
 */
bool sfu_probes_real_return(u64 sp, u64 slack, u64 *address);

#endif /* SFU_PROBES_H */
