// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * V8 on x86-64. Code that calls has a frame pointer, so only an interrupted frame is in doubt.
 * It can be in a prologue or an epilogue, or in a builtin that has no frame. The code ahead
 * tells which: it has a frame if it calls, or takes one down, before it builds one.
 */
#include "x86_run.h"

#define MAX_FRAME_BYTES	(1 << 20)
#define MAX_PUSHED	8
#define OBJECT_TAG	1

/* A step's note for the next */
enum {
	NEXT_IS_FOR_MODULE = 1,	/* only that knows whether the caller is V8's too */
	NEXT_IS_KNOWN,		/* it is the run's address */
};

static __always_inline bool is_builtin(const struct stepper_state *state)
{
	return state->file_offset - state->runtime.position <
	       (__u64)state->runtime.details[V8_BUILTIN_BLOCKS] * V8_BLOCK_BYTES;
}

static __always_inline int step_by_frame_pointer(struct stepper_state *state)
{
	if (state->frame.fp - state->frame.sp >= MAX_FRAME_BYTES || state->frame.fp % WORD)
		return STEP_UNSURE;
	return step_by_record(state, state->frame.fp + 2 * WORD);
}

/* Below the frame pointer lies a small number for the frame's type, or a tagged pointer. */
static __always_inline bool has_marker(__u64 fp)
{
	__u64 marker = read_word(fp - WORD);

	return marker & 1 || marker - 1 < 0xff;
}

/*
 * The bytes before an object can look like a call. But its tagged pointer leads to a map, and
 * that to the map of maps, which is its own.
 */
int v8_is_return_address(__u64 word)
{
	__u64 map;

	if (!x86_callee_before(word))
		return false;
	if (word % WORD != OBJECT_TAG)
		return true;
	map = read_word(read_word(word - OBJECT_TAG) - OBJECT_TAG);
	return !map || read_word(map - OBJECT_TAG) != map;
}

/* A callee removes its arguments, and can move its return address to do so. */
int v8_step_to(__u64 caller, __u64 fp)
{
	struct stepper_state *state = stepper_state(0);
	__u64 slot;
	int i;

	if (!state || !x86_callee_before(caller))
		return STEP_UNSURE;
	for (i = 0, slot = state->frame.sp; i < MAX_PUSHED; i++, slot += WORD) {
		if (read_word(slot) == caller)
			return step_to(state, caller, slot + WORD, fp);
	}
	/* Only V8's own code calls so, and that does not count from SP. */
	return step_to(state, caller, state->frame.sp, fp);
}

/*
 * The run has come to the prologue's "mov %rsp, %rbp". One builtin takes its return address off
 * the stack, and builds that frame for its caller. Then two callers are known.
 */
static __always_inline int step_in_prologue(struct stepper_state *state, struct x86_run *run)
{
	__u64 caller = x86_load(run->registers[RSP] + WORD), fp = x86_load(run->registers[RSP]);

	run->stops &= ~(1 << X86_SETS_FP);
	if (x86_run() != X86_RETURNS || run->has_popped_fp)
		return v8_step_to(caller, fp);
	state->note = NEXT_IS_KNOWN;
	run->address = caller;
	return step_to(state, run->pc, state->frame.sp, fp);
}

/* A function that leaves its prologue to that builtin has no frame yet when it calls it. */
static __always_inline int step_before_call(struct stepper_state *state, struct x86_run *run)
{
	__u64 sp = run->registers[RSP], top = read_word(sp);

	if (sp != state->frame.sp || !v8_is_return_address(top))
		return step_by_frame_pointer(state);
	if (!run->address)
		return STEP_UNSURE;
	/* No return address is pushed here, so only a callee that pops one gets back to this SP. */
	run->pc = run->address;
	if (x86_run() == X86_SETS_FP && run->registers[RSP] == sp)
		return v8_step_to(top, state->frame.fp);
	return step_by_frame_pointer(state);
}

int step_v8(void)
{
	struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	__u64 top;

	if (!state || !run)
		return STEP_UNSURE;
	if (state->note == NEXT_IS_KNOWN) {
		state->note = NEXT_IS_FOR_MODULE;
		return step_to(state, run->address, state->frame.sp + WORD, state->frame.fp);
	}
	if (state->note == NEXT_IS_FOR_MODULE || (state->file_offset && !is_builtin(state)))
		return STEP_UNSURE;
	state->note = NEXT_IS_FOR_MODULE;
	if (!state->is_interrupted)
		return has_marker(state->frame.fp) ? step_by_frame_pointer(state) : STEP_UNSURE;

	x86_start(0, ~0ULL);
	run->stops = 1 << X86_SETS_FP | 1 << X86_CALLS | 1 << X86_LEAVES_FRAME;
	run->avoids_traps = true;
	switch (x86_run()) {
	case X86_CALLS:
		return run->has_popped_fp ? STEP_UNSURE : step_before_call(state, run);
	case X86_LEAVES_FRAME:
		return step_by_frame_pointer(state);
	case X86_SETS_FP:
		return step_in_prologue(state, run);
	case X86_RETURNS:
		return v8_step_to(run->pc, run->registers[RBP]);
	case X86_JUMPS:
		/* Code with no frame has its return address on top whenever it jumps. */
		top = x86_load(run->registers[RSP]);
		if (v8_is_return_address(top))
			return v8_step_to(top, run->registers[RBP]);
		return run->registers[RSP] == state->frame.sp && !run->has_popped_fp ?
		       step_by_frame_pointer(state) : STEP_UNSURE;
	default:
		return STEP_UNSURE;
	}
}
