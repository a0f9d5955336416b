// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * HotSpot's frames on arm64. A return address is in LR until a prologue has saved it, and a
 * few entries of the interpreter keep it in another register while they call C.
 */
#include "arm64_run.h"
#include "hotspot.h"

/* A thunk loads the callee and its entry, and jumps. */
#define MAX_THUNK_BYTES		40
/* From this size on, a prologue saves the record first and makes room afterwards. */
#define LARGE_FRAME_BYTES	528
#define RECORD_BYTES		(2 * WORD)

/* The words around an interpreted frame's FP. */
struct interpreted_frame {
	__s64 first_operand;
	__u64 others[7];
	__u64 last_sp;		/* not 0 while it calls a Java method */
	__u64 sender_sp;
	__u64 sender_fp;
	__u64 return_address;
};

#define BELOW_FP	__builtin_offsetof(struct interpreted_frame, sender_fp)

/* Its return addresses lead to a load of last_sp. */
static __always_inline bool is_interpreters_return(const struct hotspot_code *code, __u64 address)
{
	const __u32 register_bits = 0x1f, load_of_last_sp = 0xf85f03a0;

	return is_in_interpreter(code, address) &&
	       ((__u32)read_word(address) & ~register_bits) == load_of_last_sp;
}

/* Whether a call can return there. */
int hotspot_is_return(__u64 address)
{
	const struct hotspot_code *code = hotspot_code(0);

	return code && (is_interpreters_return(code, address) || arm64_callee_before(address));
}

/*
 * The interpreter and the call stub find their frames through FP. The SP that they pass to a
 * callee can lie inside the callee's frame, so for them @least_sp stands in.
 */
int hotspot_return_to(__u64 address, __u64 sp, __u64 fp, __u64 least_sp)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);

	if (!code || !state)
		return STEP_UNSURE;
	if (address == code->call_stub_return || is_interpreters_return(code, address))
		return step_to(state, address, least_sp, fp);
	return is_near_above(sp, least_sp) ? step_to(state, address, sp, fp) : STEP_UNSURE;
}

static __always_inline int step_as_run_returns(const struct stepper_state *state,
					       const struct arm64_run *run, __u64 address, __u64 sp)
{
	return hotspot_return_to(address, sp, run->registers[FP], state->frame.sp);
}

/* The run has come to a jump to a method, and the caller's SP is in that register. */
int hotspot_step_at_jump(__u32 sender_register)
{
	const struct stepper_state *state = stepper_state(0);
	const struct arm64_run *run = arm64_state(0);

	if (!state || !run || !hotspot_is_return(run->registers[LR]))
		return STEP_UNSURE;
	return step_as_run_returns(state, run, run->registers[LR],
				   run->registers[sender_register % ARM64_REGISTERS]);
}

int hotspot_is_at_rest(__u64 fp)
{
	const struct stepper_state *state = stepper_state(0);
	struct interpreted_frame frame;

	return state && is_near_above(fp, state->frame.sp) && fp - BELOW_FP >= state->frame.sp &&
	       read_user(&frame, sizeof(frame), fp - BELOW_FP) && !frame.last_sp &&
	       is_first_operand(frame.first_operand, fp - BELOW_FP);
}

static __always_inline int step_from_frame(const struct stepper_state *state, __u64 fp)
{
	__u64 words[3];

	if (!is_near_above(fp, state->frame.sp))
		return STEP_UNSURE;
	read_user(words, sizeof(words), fp - WORD);
	return hotspot_return_to(words[2], words[0], words[1], fp + RECORD_BYTES);
}

int hotspot_run_interpreter(int knows_saved_registers)
{
	const struct hotspot_code *code = hotspot_code(0);
	const struct stepper_state *state = stepper_state(0);
	struct arm64_run *run = arm64_state(0);
	int event;
	__u64 fp;

	if (!code || !state || !run)
		return STEP_UNSURE;
	arm64_start(code->interpreter, code->interpreter_end, knows_saved_registers);
	run->stops_at_mark = true;
	event = arm64_run();
	fp = run->registers[FP];

	/* It sets last_sp when it has built a frame, and on each side of a call. */
	if (event == ARM64_MARKS_FRAME)
		return hotspot_return_to(arm64_load(fp + WORD), arm64_load(fp - WORD), arm64_load(fp),
					 state->frame.sp);
	if (event == ARM64_RETURNS ||
	    ((event == ARM64_JUMPS || event == ARM64_LEAVES) && run->jump_register >= FIRST_SAVED &&
	     hotspot_is_return(run->pc)))
		return step_as_run_returns(state, run, run->pc, run->registers[SP]);
	if (hotspot_is_at_rest(event == ARM64_JUMPS ? fp : state->frame.fp))
		return step_from_frame(state, event == ARM64_JUMPS ? fp : state->frame.fp);
	if (event == ARM64_JUMPS && run->jump_register >= FIRST_SAVED)
		return state->is_interrupted || knows_saved_registers ? STEP_UNSURE :
									STEP_NEEDS_REGISTERS;
	return event == ARM64_JUMPS || event == ARM64_LEAVES ? hotspot_step_at_jump(SP) : STEP_UNSURE;
}

int hotspot_step_interpreted(int callee)
{
	const struct hotspot_code *code = hotspot_code(0);
	const struct stepper_state *state = stepper_state(0);

	if (!code || !state)
		return STEP_UNSURE;
	if (callee == CALLEE_IS_JAVA ||
	    (!state->is_interrupted && (is_interpreters_return(code, state->frame.pc) ||
					hotspot_is_at_rest(state->frame.fp))))
		return step_from_frame(state, state->frame.fp);
	return hotspot_run_interpreter(callee == CALLEE_HAS_RETURNED || state->knows_saved_registers);
}

static __always_inline int step_by_size(struct stepper_state *state,
					const struct hotspot_code *code, __u64 sp)
{
	__u64 cfa = sp + code->frame_bytes;

	if (code->frame_bytes < RECORD_BYTES || !is_near_above(cfa, state->frame.sp))
		return STEP_UNSURE;
	return step_to(state, arm64_load(cfa - WORD), cfa, arm64_load(cfa - RECORD_BYTES));
}

/* A method reaches a callee that is far away, or interpreted, through a thunk at its own end. */
static __always_inline bool is_in_thunk(const struct stepper_state *state)
{
	return state->frame.pc - arm64_callee_before(state->registers[LR]) < MAX_THUNK_BYTES;
}

int hotspot_step_compiled(int kind)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	struct arm64_run *run = arm64_state(0);
	bool is_in_prologue;
	__s64 lowered;
	int event;

	if (!code || !state || !run)
		return STEP_UNSURE;
	is_in_prologue = state->frame.pc < code->frame_complete;
	arm64_start(code->low, code->high, false);
	run->goal = is_in_prologue ? code->frame_complete : 0;
	run->max_quiet = is_in_prologue ? 0 : QUIET_INSTRUCTIONS;
	run->has_called = !state->is_interrupted;
	event = arm64_run();

	if (event == ARM64_RETURNS)
		return step_as_run_returns(state, run, run->pc, run->registers[SP]);
	if (event == ARM64_ARRIVES)
		return step_by_size(state, code, run->registers[SP]);
	if ((event == ARM64_LEAVES || event == ARM64_JUMPS) &&
	    (is_in_prologue || run->has_loaded_lr || code->frame_bytes < RECORD_BYTES ||
	     (event == ARM64_LEAVES && !run->has_called &&
	      (kind == CODE_WRAPPER || is_in_thunk(state)))))
		return hotspot_step_at_jump(SP);
	if (is_in_prologue || (event == ARM64_LEAVES && !run->has_called))
		return STEP_UNSURE;
	if (kind == CODE_WRAPPER)
		return step_by_frame_pointer(state);
	if (event == ARM64_IS_LOST)
		return STEP_UNSURE;
	/* The entry for on-stack replacement has a prologue in the middle of the method. */
	lowered = run->highest_sp - run->registers[SP];
	if (!run->has_called &&
	    (lowered == code->frame_bytes ||
	     (lowered == code->frame_bytes - RECORD_BYTES && code->frame_bytes >= LARGE_FRAME_BYTES)))
		return step_by_size(state, code, run->registers[SP]);
	return step_by_size(state, code, run->highest_sp);
}

/* An adapter that makes room for the interpreter's arguments passes the caller's SP in this. */
static __always_inline __u32 sender_register(const struct stepper_state *state)
{
	return state->runtime.version == 17 ? 13 : 19;
}

int hotspot_step_stub(int kind)
{
	const struct hotspot_code *code = hotspot_code(0);
	struct stepper_state *state = stepper_state(0);
	const struct arm64_run *run = arm64_state(0);
	int event;

	if (!code || !state || !run)
		return STEP_UNSURE;
	arm64_start(code->low, code->high, state->knows_saved_registers);
	event = arm64_run();
	/* The stub that deoptimises returns to frames that it has yet to build. */
	if (event == ARM64_RETURNS && run->pc) {
		state->note = CALLEE_HAS_RETURNED;
		__builtin_memcpy(state->registers, run->registers, sizeof(state->registers));
		return step_as_run_returns(state, run, run->pc, run->registers[SP]);
	}
	if (kind == CODE_ADAPTER &&
	    (event == ARM64_JUMPS || (event == ARM64_LEAVES && is_in_interpreter(code, run->pc))))
		return hotspot_step_at_jump(sender_register(state));
	if ((kind != CODE_STUB || run->has_loaded_lr) && (event == ARM64_LEAVES || event == ARM64_JUMPS))
		return hotspot_step_at_jump(SP);
	if (!state->is_interrupted && code->frame_bytes >= RECORD_BYTES)
		return step_by_record(state, state->frame.sp + code->frame_bytes);
	return STEP_UNSURE;
}

/* It starts by loading SP from the thread in x28. */
int hotspot_is_return_barrier(__u64 address)
{
	const __u64 offset_bits = 0x003ffc00, load_and_move = 0x9100011ff9400388;

	return (read_word(address) & ~offset_bits) == load_and_move;
}
