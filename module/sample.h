/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_SAMPLE_H
#define SFU_SAMPLE_H

#include <linux/ptrace.h>

#include <sframe/uapi.h>

int sfu_sample_init(void);
void sfu_sample_exit(void);

u32 sfu_sample(struct pt_regs *regs, u64 *first, u32 room);
void sfu_sample_status(struct sframe_status *status);

#endif /* SFU_SAMPLE_H */
