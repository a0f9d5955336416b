/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF program and its loader share. */
#ifndef SFRAME_RECORD_STACKS_H
#define SFRAME_RECORD_STACKS_H

#include <linux/types.h>

#define STACKS_PID_LIMIT	(1 << 22)	/* the highest kernel.pid_max */
#define STACKS_NAME_BYTES	16

#define STACKS_NOT_WALKED	0xffffffff	/* an end: the kernel's own walker made the stack */

/* The arguments of the module's tracepoint, sframe_walk_done. */
struct stack_walk {
	__u32 end;
	__u16 first_gap;
	__u16 last_gap;
};

/* A key is this header and then max_depth addresses, innermost first, padded with zeros. */
struct stack_header {
	__u32 pid;
	__u32 generation;	/* changes whenever the process maps code from a file */
	__u32 in_kernel;
	__u32 depth;
	struct stack_walk walk;
	char thread_name[STACKS_NAME_BYTES];
};

struct stack_count {
	__u64 samples;
	__u64 first_time;	/* CLOCK_MONOTONIC */
};

#endif /* SFRAME_RECORD_STACKS_H */
