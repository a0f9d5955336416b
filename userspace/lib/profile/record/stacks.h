/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF program and its loader share. */
#ifndef SFRAME_RECORD_STACKS_H
#define SFRAME_RECORD_STACKS_H

#include <linux/types.h>

#define STACKS_PID_LIMIT	(1 << 22)	/* the highest kernel.pid_max */
#define STACKS_NAME_BYTES	16
#define STACKS_WAITS		32768		/* threads that are blocked at one time */

/* A process is followed for its mappings from its fork, but the command is sampled from its exec. */
enum stacks_mark { STACKS_IGNORED, STACKS_SAMPLED, STACKS_BEFORE_EXEC };
enum stacks_target { STACKS_OF_MARKED, STACKS_OF_CGROUP, STACKS_OF_ALL };

/* Ends besides those of enum sframe_end */
#define STACKS_NOT_WALKED	0xff	/* the kernel's own walker made the stack */
#define STACKS_ALREADY_BLOCKED	0xfe	/* it has only the address at which the thread waits */

/* The arguments of the module's tracepoint, sframe_walk_done. It is packed to keep keys short. */
#pragma pack(push, 2)
struct stack_walk {
	__u32 file;
	__u16 first_gap;
	__u16 last_gap;
	__u8 end;
	__u8 blame;
};

#pragma pack(pop)

/*
 * A key is this header, max_depth user addresses and max_kernel_depth kernel addresses.
 * Each run is innermost first, and padded with zeros.
 */
struct stack_header {
	__u32 pid;
	__u32 generation;	/* changes whenever the process maps code from a file */
	__u16 period;		/* the loader takes one period's keys while the next fills */
	__u16 depth;
	struct stack_walk walk;
	__u8 kernel_depth;
	__u8 in_kernel;
	char thread_name[STACKS_NAME_BYTES];
};

/* The addresses follow. */
struct stack_record {
	__u64 time;
	struct stack_header key;
};

struct stack_count {
	__u64 samples;
	__u64 blocked_nanoseconds;
	__u64 first_time;	/* CLOCK_MONOTONIC */
};

#endif /* SFRAME_RECORD_STACKS_H */
