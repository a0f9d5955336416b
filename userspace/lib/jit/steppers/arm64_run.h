/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs arm64 code ahead, for the reasons and in the way that x86_run.h gives. When SP gets an
 * unknown value, the run goes on with a stack at an address that no process can have.
 */
#ifndef SFRAME_STEPPERS_ARM64_RUN_H
#define SFRAME_STEPPERS_ARM64_RUN_H

#include "stepper.h"

enum { FIRST_SAVED = 19, FP = 29, LR = 30, SP = 31, ARM64_REGISTERS };

enum arm64_event {
	ARM64_PLAIN,
	ARM64_USES_STACK,
	/* It stores to the second word below FP. This ends a run only if it asks for that. */
	ARM64_MARKS_FRAME,
	/* These always do. */
	ARM64_RETURNS,		/* to @pc */
	ARM64_LEAVES,		/* by a jump to a known address outside the code */
	ARM64_JUMPS,		/* to any other computed @pc, from register @jump_register */
	ARM64_HALTS,
	ARM64_ARRIVES,		/* at @goal, or past it */
	ARM64_IS_QUIET,
	ARM64_IS_LOST,
};

#define ARM64_INSTRUCTION_BYTES	4
#define ARM64_WINDOW		16
#define ARM64_SLOTS		64
#define ARM64_FORKS		8
#define ARM64_BRANCH_WORDS	8

/* A branch that has not been taken */
struct arm64_fork {
	__u64 pc;
	__u64 sp, fp, lr;
};

struct arm64_run {
	/* The stepper may change these after arm64_start(). */
	__u64 goal;
	__u32 stops_at_mark;
	__u32 max_quiet;	/* so many instructions that leave the stack alone end it; 0: none */

	__u64 pc;
	__u64 registers[ARM64_REGISTERS];
	__u64 highest_sp;
	__u32 jump_register;
	__u32 has_called;
	__u32 has_loaded_lr;	/* from the stack, since the last call */

	/* The rest are private. */
	__u32 quiet;
	__u64 low, high;
	__u64 forgotten;	/* the highest address whose slot has been taken by another */
	__u64 branches_seen[ARM64_BRANCH_WORDS];
	struct arm64_fork forks[ARM64_FORKS];
	__u32 next_fork;
	__u32 lost_stacks;
	__u64 window_address;
	struct {
		__u64 address;
		__u64 value;
	} slots[ARM64_SLOTS];	/* what the run has stored */
	__u32 window[ARM64_WINDOW];
};

STEPPER_STORE(arm64_state, struct arm64_run, 1)

/* The target of the call before a return address, 1 if that is computed, or 0 if there is none. */
__u64 arm64_callee_before(__u64 address);

/* From the stepper's frame, in the code from @low to @high. */
int arm64_start(__u64 low, __u64 high, int knows_saved_registers);
/* Gives the enum arm64_event that has ended it. */
int arm64_run(void);
/* A word of the stack, as the run has left it. */
__u64 arm64_load(__u64 address);

#endif /* SFRAME_STEPPERS_ARM64_RUN_H */
