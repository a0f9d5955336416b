/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A runtime's metadata does not cover prologues, epilogues and stubs. There a stepper runs
 * the code ahead, on copies of the registers, until it returns or reaches a known state.
 *
 * Only addresses are computed, and a value of 0 is unknown. No condition is evaluated, since
 * each path must leave the frame in the same way. Calls are taken to keep SP.
 */
#ifndef SFRAME_STEPPERS_X86_RUN_H
#define SFRAME_STEPPERS_X86_RUN_H

#include "stepper.h"

/* As instructions number them. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R10 = 10, R13 = 13, X86_REGISTERS = 16 };

enum x86_event {
	X86_PLAIN,
	X86_USES_STACK,
	/* These end a run only if it asks for that. */
	X86_SETS_FP,		/* from SP */
	X86_CLEARS,		/* the word of the stack at @address */
	X86_CALLS,		/* @address, if that is known */
	X86_LEAVES_FRAME,	/* it sets SP from FP */
	/* These always do. */
	X86_RETURNS,		/* to @pc */
	X86_LEAVES,		/* by a direct jump out of the code */
	X86_JUMPS,		/* to a computed @pc */
	X86_HALTS,
	X86_ARRIVES,		/* at @goal */
	X86_IS_QUIET,
	X86_IS_LOST,
};

#define X86_WINDOW_BYTES	64
#define X86_MAX_BYTES		16
#define X86_SLOTS		16
#define X86_FORKS		8
#define X86_BRANCH_WORDS	8

struct x86_instruction {
	__s64 immediate;
	__s32 displacement;
	__u16 opcode;		/* 0x100 and above: not one of the one-byte ones */
	__u8 length;
	__u8 is_wide;
	__u8 reg;
	__u8 rm;		/* a register, or the base of an address */
	__u8 is_memory;
	__u8 is_simple;		/* the address is its base and its displacement */
	__u8 is_relative;	/* or it counts from the next instruction */
};

/* A branch that has not been taken */
struct x86_fork {
	__u64 pc;
	__u64 sp;
};

struct x86_run {
	/* The stepper may change these after x86_start(). */
	__u64 goal;
	__u32 stops;		/* a bit for each optional event */
	__u32 max_quiet;	/* so many instructions that leave the stack alone end it; 0: none */
	__u64 avoids_traps;	/* if a path ends in one, or loses the stack, another is tried */

	__u64 pc;
	__u64 registers[X86_REGISTERS];
	__u64 address;
	__u64 highest_sp;
	__u32 has_called;
	__u32 has_popped_fp;

	/* The rest are private. */
	__u64 low, high;
	__u64 first_sp;
	__u64 last_pushed;	/* while SP is unknown */
	__u64 branches_seen[X86_BRANCH_WORDS];
	struct x86_fork forks[X86_FORKS];
	__u32 next_fork;
	__u32 quiet;
	struct x86_instruction instruction;
	struct {
		__u64 address;
		__u64 value;
	} slots[X86_SLOTS];	/* what the run has stored */
	__u64 window_address;
	__u8 window[X86_WINDOW_BYTES + 2 * X86_MAX_BYTES];
};

STEPPER_STORE(x86_state, struct x86_run, 1)

/* Fills in the instruction at the run's PC, or gives false. */
int x86_decode(void);
/* The target of the call before a return address, 1 if that is computed, or 0 if there is none. */
__u64 x86_callee_before(__u64 address);

/* From the stepper's frame, in the code from @low to @high. */
int x86_start(__u64 low, __u64 high);
/* Gives the enum x86_event that has ended it. */
int x86_run(void);
/* A word of the stack, as the run has left it. With SP unknown, 0 gives the top one. */
__u64 x86_load(__u64 address);

#endif /* SFRAME_STEPPERS_X86_RUN_H */
