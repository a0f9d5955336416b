/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef SFU_SAMPLE_H
#define SFU_SAMPLE_H

#include <linux/perf_event.h>

#include <sframe/uapi.h>

int sfu_sample_init(void);
void sfu_sample_exit(void);

bool sfu_sample(struct perf_callchain_entry_ctx *chain, struct pt_regs *regs);
void sfu_sample_status(struct sframe_status *status);

#endif /* SFU_SAMPLE_H */
