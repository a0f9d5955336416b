/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between HotSpot's stepper and its part for each architecture. */
#ifndef SFRAME_STEPPERS_HOTSPOT_H
#define SFRAME_STEPPERS_HOTSPOT_H

#include "hotspot_code.h"

/* A method has at most 65,535 locals, and as many operands. */
#define MAX_FRAME_BYTES		(1 << 20)
/* Compiled code that has pushed something pops it again within so many other instructions. */
#define QUIET_INSTRUCTIONS	12

/* A step's note for the next */
enum callee {
	CALLEE_IS_OTHER,
	CALLEE_IS_JAVA,
	CALLEE_HAS_RETURNED,	/* in a run, whose saved registers are now in the state */
};

static __always_inline bool is_near_above(__u64 address, __u64 sp)
{
	return address - sp < MAX_FRAME_BYTES && !(address % WORD);
}

static __always_inline bool is_in_interpreter(const struct hotspot_code *code, __u64 address)
{
	return address >= code->interpreter && address < code->interpreter_end;
}

/*
 * The lowest word of an interpreted frame, at @address, says where its operands start. That
 * is an address, or from JDK 22 on a distance in words.
 */
static __always_inline bool is_first_operand(__s64 word, __u64 address)
{
	return word < 0 ? word > -MAX_FRAME_BYTES : address - word < MAX_FRAME_BYTES;
}

static __always_inline int step_by_frame_pointer(struct stepper_state *state)
{
	if (!is_near_above(state->frame.fp, state->frame.sp))
		return STEP_UNSURE;
	return step_by_record(state, state->frame.fp + 2 * WORD);
}

/* These give an enum step_result. */
int hotspot_step_interpreted(int callee);
/* For a method or a wrapper that has been interrupted, or has called anything but a method. */
int hotspot_step_compiled(int kind);
int hotspot_step_stub(int kind);

/*
 * A virtual thread keeps its older frames in the Java heap. Its oldest on the stack returns
 * to a stub that fetches more.
 */
int hotspot_is_return_barrier(__u64 address);

#endif /* SFRAME_STEPPERS_HOTSPOT_H */
