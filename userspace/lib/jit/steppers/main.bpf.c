// SPDX-License-Identifier: GPL-2.0-or-later
/* Answers the module's request with a run of callers, from the stepper of its runtime. */
#include "stepper.h"

/* The verifier forgets what a pointer to the request is if it is spilt, so each use loads it. */
static __always_inline struct sframe_jit_request *reload(struct sframe_jit_request *const *argument)
{
	__asm__ volatile("" : : : "memory");
	return *argument;
}

static __always_inline int step(const struct stepper_state *state)
{
	switch (state->runtime.kind) {
	case RUNTIME_CPYTHON:
		return step_cpython();
	case RUNTIME_HOTSPOT:
		return step_hotspot();
#ifdef STEPPER_X86_64
	case RUNTIME_LUAJIT:
		return step_luajit();
	case RUNTIME_PHP:
		return step_php();
	case RUNTIME_V8:
		return step_v8();
	case RUNTIME_YJIT:
		return step_yjit();
#endif
	default:
		return STEP_UNSURE;
	}
}

static __always_inline void answer(struct sframe_jit_request *const *argument)
{
	struct stepper_state *state = stepper_state(0);
	const struct sframe_jit_request *request = reload(argument);
	int count, result = STEP_UNSURE;

	if (!state || !request->runtime.has_stepper)
		return;
	state->runtime = request->runtime;
	state->base = request->base;
	state->process = request->process;
	state->file_offset = request->file_offset;
	state->frame = request->frame;
	state->is_interrupted = request->is_interrupted;
	state->knows_saved_registers = request->knows_saved_registers;
	state->note = 0;
	if (state->is_interrupted || state->knows_saved_registers)
		__builtin_memcpy(state->registers, request->registers, sizeof(state->registers));

	for (count = 0; count < SFRAME_JIT_MAX_CALLERS; count++) {
		result = step(state);
		if (result != STEP_DONE)
			break;
		reload(argument)->callers[count] = state->frame;
		state->is_interrupted = false;
		state->knows_saved_registers = false;
	}
	reload(argument)->num_callers = count;
	reload(argument)->reaches_root = result == STEP_ROOT;
	reload(argument)->needs_registers = result == STEP_NEEDS_REGISTERS && !count;
}

#ifdef __bpf__

SEC("raw_tp.w/sframe_jit_step")
int on_request(struct bpf_raw_tracepoint_args *context)
{
	answer((struct sframe_jit_request **)context->args);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";

#else

void answer_request(struct sframe_jit_request *request)
{
	answer(&request);
}

#endif
