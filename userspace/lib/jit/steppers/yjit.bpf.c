// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Ruby's YJIT on x86-64. The interpreter calls it through a pointer, and it pushes three
 * registers, of which rbp is not one. All its methods then share that frame.
 */
#include "x86_run.h"

#define FRAME_BYTES		32
#define QUIET_INSTRUCTIONS	12

int step_yjit(void)
{
	struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	__u64 cfa, caller;
	int event;

	/* Its caller is C code. */
	if (!state || !run || state->note++ || state->file_offset)
		return STEP_UNSURE;
	x86_start(0, ~0ULL);
	run->max_quiet = QUIET_INSTRUCTIONS;
	event = x86_run();
	if (event == X86_IS_LOST || !run->registers[RSP])
		return STEP_UNSURE;
	/* The run has got past any prologue, and past the end of any other pushes. */
	cfa = run->registers[RSP] + (event == X86_RETURNS ? 0 : FRAME_BYTES);
	caller = read_word(cfa - WORD);
	if (caller - state->base >= state->runtime.position || x86_callee_before(caller) != 1)
		return STEP_UNSURE;
	return step_to(state, caller, cfa, state->frame.fp);
}
