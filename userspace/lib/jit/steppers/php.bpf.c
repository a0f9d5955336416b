// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * PHP's JIT on x86-64. Its code is jumped to, and runs in the frame of execute_ex(). That
 * function is in another file than the JIT, so its frame is found by running its prologue.
 */
#include "x86_run.h"

#define QUIET_INSTRUCTIONS	48
#define MAX_PUSHES		6
#define FP_MARK			1

/* Steps from the frame of execute_ex(), whose SP is @sp. */
int php_step_interpreter(__u64 execute_ex, __u64 sp)
{
	struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	__u64 frame_bytes, fp, caller, callee;
	int slot;

	if (!state || !run)
		return STEP_UNSURE;
	x86_start(0, ~0ULL);
	run->pc = execute_ex;
	run->registers[RBP] = FP_MARK;
	if (x86_run() != X86_JUMPS || !run->registers[RSP])
		return STEP_UNSURE;
	frame_bytes = state->frame.sp - run->registers[RSP];
	fp = state->frame.fp;
	for (slot = 1; slot <= MAX_PUSHES; slot++) {
		if (x86_load(state->frame.sp - slot * WORD) == FP_MARK)
			fp = read_word(sp + frame_bytes - slot * WORD);
	}
	caller = read_word(sp + frame_bytes);
	callee = x86_callee_before(caller);
	if (callee != 1 && callee != execute_ex)
		return STEP_UNSURE;
	return step_to(state, caller, sp + frame_bytes + WORD, fp);
}

static __always_inline __u64 variable(const struct stepper_state *state, int detail)
{
	return read_word(state->base + state->runtime.position +
			 state->runtime.details[detail] * WORD);
}

int step_php(void)
{
	struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	__u64 buffer, end;
	int event;

	if (!state || !run)
		return STEP_UNSURE;
	/* PCRE2 has a JIT of its own in the same process. */
	buffer = variable(state, PHP_BUFFER);
	end = buffer + variable(state, PHP_BUFFER_SIZE);
	if (state->frame.pc < buffer || state->frame.pc >= end)
		return STEP_UNSURE;

	x86_start(buffer, end);
	run->max_quiet = QUIET_INSTRUCTIONS;
	event = x86_run();
	if (event == X86_IS_LOST || !run->registers[RSP])
		return STEP_UNSURE;
	/* Only a subroutine returns. */
	if (event == X86_RETURNS)
		return step_to(state, run->pc, run->registers[RSP], run->registers[RBP]);
	return php_step_interpreter(variable(state, PHP_EXECUTE_EX), run->highest_sp);
}
