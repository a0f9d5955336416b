// SPDX-License-Identifier: GPL-2.0-or-later
/* HotSpot's frames on x86-64. */
#include "hotspot.h"
#include "x86_run.h"

#define MAX_THUNK_BYTES		16

/* The words around an interpreted frame's rbp. */
struct interpreted_frame {
	__s64 first_operand;
	__u64 others[6];
	__u64 last_sp;		/* not 0 while it calls a Java method */
	__u64 sender_sp;
	__u64 sender_fp;
	__u64 return_address;
};

#define BELOW_FP	__builtin_offsetof(struct interpreted_frame, sender_fp)
#define LAST_SP		(-2 * WORD)

/* The interpreter calls by a push and a jump. Its return addresses lead to a load of last_sp. */
static __always_inline bool is_interpreters_return(const struct hotspot_code *code, __u64 address)
{
	const __u32 register_bits = 0x00380000, load_of_last_sp = 0xf0458b48;

	return is_in_interpreter(code, address) &&
	       ((__u32)read_word(address) & ~register_bits) == load_of_last_sp;
}

/* These callers find their frames through rbp, so their SP need not be exact. */
static __always_inline bool returns_to_fp_user(const struct hotspot_code *code, __u64 address)
{
	return address == code->call_stub_return || is_interpreters_return(code, address);
}

static __always_inline int step_as_run_returns(struct stepper_state *state,
					       const struct x86_run *run)
{
	if (!is_near_above(run->registers[RSP], state->frame.sp))
		return STEP_UNSURE;
	return step_to(state, run->pc, run->registers[RSP], run->registers[RBP]);
}

/*
 * The run has come to a jump to a method, with the return address on top. An adapter that
 * has made room for the interpreter's arguments passes the caller's SP in r13.
 */
int hotspot_step_at_jump(int is_adapter)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	const struct x86_run *run = x86_state(0);
	__u64 caller, sp;

	if (!code || !state || !run)
		return STEP_UNSURE;
	caller = x86_load(run->registers[RSP]);
	sp = is_adapter ? run->registers[R13] : run->registers[RSP] + WORD;
	if (returns_to_fp_user(code, caller))
		sp = state->frame.sp + WORD;
	else if (!is_near_above(sp, state->frame.sp) || !x86_callee_before(caller))
		return STEP_UNSURE;
	return step_to(state, caller, sp, run->registers[RBP]);
}

/* For interpreter code that runs while rbp is not yet, or no longer, that of its frame. */
static __always_inline int step_outside_frame(struct stepper_state *state,
					      const struct hotspot_code *code,
					      const struct x86_run *run, int event)
{
	__u64 sp = run->registers[RSP];

	if (event == X86_RETURNS)
		return step_as_run_returns(state, run);
	if (event == X86_SETS_FP) {
		if (!is_near_above(run->registers[R13], state->frame.sp))
			return STEP_UNSURE;
		return step_to(state, x86_load(sp + WORD), run->registers[R13], x86_load(sp));
	}
	/* A method's entry can find that the stack is full, and leave to throw. */
	if (event == X86_LEAVES)
		return run->has_called ? STEP_UNSURE : hotspot_step_at_jump(false);
	if (event != X86_JUMPS)
		return STEP_UNSURE;
	if (returns_to_fp_user(code, run->pc))
		return step_to(state, run->pc, state->frame.sp + WORD, run->registers[RBP]);
	if (run->pc && x86_callee_before(run->pc))
		return step_as_run_returns(state, run);
	return returns_to_fp_user(code, x86_load(sp)) ? hotspot_step_at_jump(false) : STEP_UNSURE;
}

static __always_inline bool is_whole(const struct interpreted_frame *frame, __u64 sp, __u64 fp)
{
	return fp - BELOW_FP >= sp && is_first_operand(frame->first_operand, fp - BELOW_FP);
}

int hotspot_step_interpreted(int callee)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	struct interpreted_frame frame = {};
	__u64 sp, fp;
	int event;

	if (!code || !state || !run)
		return STEP_UNSURE;
	sp = state->frame.sp;
	fp = state->frame.fp;
	if (is_near_above(fp, sp))
		read_user(&frame, sizeof(frame), fp - BELOW_FP);
	if (callee != CALLEE_IS_JAVA && !(is_whole(&frame, sp, fp) && !frame.last_sp) &&
	    (state->is_interrupted || !is_interpreters_return(code, state->frame.pc))) {
		x86_start(code->interpreter, code->interpreter_end);
		if (callee == CALLEE_HAS_RETURNED)
			run->registers[R13] = state->registers[R13];
		run->stops = 1 << X86_SETS_FP | 1 << X86_CLEARS;
		event = x86_run();
		if (event != X86_CLEARS || run->address != fp + LAST_SP) {
			if (step_outside_frame(state, code, run, event) == STEP_DONE)
				return STEP_DONE;
			/* What is left is a frame that is being built. */
			if (!state->is_interrupted || fp - sp > BELOW_FP)
				return STEP_UNSURE;
			frame.sender_sp = fp == sp ? state->registers[R13] : frame.sender_sp;
		}
	}
	if (!is_near_above(frame.sender_sp, fp))
		return STEP_UNSURE;
	return step_to(state, frame.return_address, frame.sender_sp, frame.sender_fp);
}

static __always_inline int step_by_size(struct stepper_state *state,
					const struct hotspot_code *code, __u64 sp)
{
	__u64 cfa = sp + code->frame_bytes;

	if (!sp || code->frame_bytes < 2 * WORD)
		return STEP_UNSURE;
	return step_to(state, x86_load(cfa - WORD), cfa, x86_load(cfa - 2 * WORD));
}

/* A method reaches an interpreted callee through a thunk at its own end. */
static __always_inline bool is_in_thunk(const struct stepper_state *state)
{
	return state->frame.pc - x86_callee_before(read_word(state->frame.sp)) < MAX_THUNK_BYTES;
}

int hotspot_step_compiled(int kind)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	struct x86_run *run = x86_state(0);
	bool is_in_prologue;
	__u64 lowered;
	int event;

	if (!code || !state || !run)
		return STEP_UNSURE;
	is_in_prologue = state->frame.pc < code->frame_complete;
	x86_start(code->low, code->high);
	run->goal = is_in_prologue ? code->frame_complete : 0;
	run->max_quiet = is_in_prologue ? 0 : QUIET_INSTRUCTIONS;
	run->has_called = !state->is_interrupted;
	event = x86_run();

	if (event == X86_RETURNS)
		return step_as_run_returns(state, run);
	if (event == X86_ARRIVES)
		return step_by_size(state, code, run->registers[RSP]);
	if ((event == X86_LEAVES || event == X86_JUMPS) &&
	    (is_in_prologue || run->has_popped_fp || code->frame_bytes < 2 * WORD ||
	     (event == X86_LEAVES && !run->has_called &&
	      (kind == CODE_WRAPPER || is_in_thunk(state)))))
		return hotspot_step_at_jump(false);
	if (is_in_prologue || (event == X86_LEAVES && !run->has_called))
		return STEP_UNSURE;
	if (kind == CODE_WRAPPER)
		return step_by_frame_pointer(state);
	if (event == X86_IS_LOST || !run->registers[RSP])
		return STEP_UNSURE;
	/* The entry for on-stack replacement has a prologue in the middle of the method. */
	lowered = run->highest_sp - run->registers[RSP];
	if (!run->has_called && lowered && code->frame_bytes - WORD - lowered <= WORD)
		return step_by_size(state, code, run->registers[RSP]);
	return step_by_size(state, code, run->highest_sp);
}

/* Most intrinsics are too long to run, but start with "push %rbp; mov %rsp, %rbp". */
static __always_inline bool has_entered_stub(const struct stepper_state *state,
					     const struct hotspot_code *code)
{
	const __u32 enter = 0xec8b4855;
	__u64 entry;

	if (!is_near_above(state->frame.fp, state->frame.sp))
		return false;
	entry = x86_callee_before(read_word(state->frame.fp + WORD));
	return entry >= code->low && entry < state->frame.pc && (__u32)read_word(entry) == enter;
}

int hotspot_step_stub(int kind)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	const struct x86_run *run = x86_state(0);
	int event;

	if (!code || !state || !run)
		return STEP_UNSURE;
	x86_start(code->low, code->high);
	event = x86_run();
	/* The stub that deoptimises returns to frames that it has yet to build. */
	if (event == X86_RETURNS && run->pc) {
		state->note = CALLEE_HAS_RETURNED;
		state->registers[R13] = run->registers[R13];
		return step_as_run_returns(state, run);
	}
	if (kind != CODE_STUB && (event == X86_LEAVES || event == X86_JUMPS))
		return hotspot_step_at_jump(event == X86_JUMPS && kind == CODE_ADAPTER);
	if (!state->is_interrupted && code->frame_bytes >= 2 * WORD)
		return step_by_record(state, state->frame.sp + code->frame_bytes);
	if (has_entered_stub(state, code))
		return step_by_record(state, state->frame.fp + 2 * WORD);
	return STEP_UNSURE;
}

/* It starts by loading SP from the thread in r15. */
int hotspot_is_return_barrier(__u64 address)
{
	return (read_word(address) & 0xffffff) == 0xa78b49;
}
