// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * LuaJIT 2.1 on x86-64, with 64-bit references. A trace is jumped to, and runs a little below
 * the interpreter's C frame. That frame holds the Lua state, which points back to it.
 */
#include "stepper.h"

#define C_FRAME_BYTES	80
#define STATE_IN_FRAME	16
#define FRAME_IN_STATE	80
#define FRAME_FLAGS	3
#define FRAME_ALIGNMENT	16
/* A trace has at most 256 slots of four bytes for spills. */
#define MAX_PLACES	72

#define AREA_ALIGNMENT	0x10000
#define MAX_AREA_BYTES	(8 * AREA_ALIGNMENT)

/* Traces lie in areas that start with a link to the next, and their own size. */
static __always_inline bool is_trace(__u64 pc)
{
	__u64 distance, header[2];

	for (distance = 0; distance < MAX_AREA_BYTES; distance += AREA_ALIGNMENT) {
		if (!read_user(header, sizeof(header), pc - pc % AREA_ALIGNMENT - distance))
			break;
		if (!(header[0] % AREA_ALIGNMENT) && !(header[1] % 4096) &&
		    header[1] > pc % AREA_ALIGNMENT + distance && header[1] <= MAX_AREA_BYTES)
			return true;
	}
	return false;
}

int luajit_is_c_frame(__u64 frame)
{
	__u64 lua = read_word(frame + STATE_IN_FRAME);

	return lua > 0xffff && !(lua % WORD) &&
	       (read_word(lua + FRAME_IN_STATE) & ~FRAME_FLAGS) == frame;
}

int step_luajit(void)
{
	struct stepper_state *state = stepper_state(0);
	__u64 frame;
	int place;

	/* Its caller is C code. */
	if (!state || state->note++ || !is_trace(state->frame.pc))
		return STEP_UNSURE;
	frame = (state->frame.sp + FRAME_ALIGNMENT - 1) & -FRAME_ALIGNMENT;
	for (place = 0; place < MAX_PLACES; place++, frame += FRAME_ALIGNMENT) {
		if (luajit_is_c_frame(frame))
			return step_by_record(state, frame + C_FRAME_BYTES);
	}
	return STEP_UNSURE;
}
