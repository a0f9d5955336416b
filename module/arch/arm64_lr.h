/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The stock walker loses a leaf's caller, so "perf record -g" also samples LR, and the
 * tool inserts that. A callchain that has the caller would show it twice. Whether the
 * tool inserts depends on its unwinder and on the files that it finds, so the callchain
 * stays whole, and such a sample gives LR as 0.
 */
#ifndef SFU_ARCH_ARM64_LR_H
#define SFU_ARCH_ARM64_LR_H

#include <linux/percpu.h>

#include "compat.h"

#define SFU_ARCH_HIDES_LR

DECLARE_PER_CPU(bool, sfu_first_caller_is_known);

/* After each walk, with preemption off. One that interrupts another finds the same. */
static inline void sfu_arch_note_first_caller(bool is_known)
{
	this_cpu_write(sfu_first_caller_is_known, is_known);
}

void sfu_on_sample_output(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			  struct ftrace_regs *fregs);
void sfu_on_register_output(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			    struct ftrace_regs *fregs);

#endif /* SFU_ARCH_ARM64_LR_H */
