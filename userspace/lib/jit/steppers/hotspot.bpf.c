// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A frame that HotSpot has compiled has a fixed size, and ends with the caller's FP and the
 * return address. An interpreted one is found through FP, which every frame saves.
 *
 * Both hold only between the prologue and the epilogue, and while nothing else is pushed.
 * That is certain when the callee is a Java method. Otherwise the code is run ahead.
 */
#include "hotspot.h"

int step_hotspot(void)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	int kind = hotspot_find_code();
	int callee;

	if (!code || !state)
		return STEP_UNSURE;
	callee = state->note;
	state->note = kind == CODE_INTERPRETER || kind == CODE_METHOD || kind == CODE_WRAPPER ?
		      CALLEE_IS_JAVA : CALLEE_IS_OTHER;
	switch (kind) {
	case CODE_INTERPRETER:
		return hotspot_step_interpreted(callee);
	case CODE_METHOD:
		if (callee != CALLEE_IS_JAVA)
			return hotspot_step_compiled(kind);
		return step_by_record(state, state->frame.sp + code->frame_bytes);
	case CODE_WRAPPER:
		if (state->is_interrupted || state->frame.pc < code->frame_complete)
			return hotspot_step_compiled(kind);
		__attribute__((__fallthrough__));
	case CODE_CALL_STUB:
		return step_by_frame_pointer(state);
	case CODE_STUB:
		if (!state->is_interrupted && hotspot_is_return_barrier(state->frame.pc))
			return STEP_ROOT;
		return hotspot_step_stub(kind);
	case CODE_ADAPTER:
	case CODE_DISPATCHER:
		return hotspot_step_stub(kind);
	default:
		return STEP_UNSURE;
	}
}
