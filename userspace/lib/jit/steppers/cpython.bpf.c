// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Under -X perf, CPython calls each Python function through a copy of one trampoline, so
 * that a profiler can name it. A trampoline is known by its bytes.
 */
#include "stepper.h"

/* The code on each side of the PC. */
#define REACH 32

struct trampoline_code {
	__u8 bytes[3 * REACH];
};

STEPPER_STORE(trampoline_code, struct trampoline_code, 1)

/* A trampoline lies within one mapping, but the bytes around it need not. */
static __always_inline const __u8 *read_around(__u64 pc)
{
	struct trampoline_code *code = trampoline_code(0);
	__u64 start = pc - pc % REACH - REACH;
	int i;

	if (!code)
		return 0;
	if (!read_user(code->bytes, sizeof(code->bytes), start)) {
		for (i = 0; i < 3; i++)
			read_user(code->bytes + i * REACH, REACH, start + i * REACH);
	}
	return code->bytes + pc % REACH;
}

/* Whether @pattern lies at @position bytes before the PC. */
static __always_inline bool has_at(const __u8 *code, int position, const char *pattern, int size)
{
	__u8 differs = 0;
	int i;

	for (i = 0; i < size; i++)
		differs |= code[REACH - position + i] ^ (__u8)pattern[i];
	return !differs;
}

#define IS_AT(pattern, position) has_at(code, position, pattern, sizeof(pattern) - 1)

#ifdef STEPPER_X86_64

/* sub $8, %rsp; call *%rcx; add $8, %rsp; ret */
#define PLAIN	"\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
/* push %rbp; mov %rsp, %rbp; call *%rcx; pop %rbp; ret */
#define FRAMED	"\x55\x48\x89\xe5\xff\xd1\x5d\xc3"
#define ENDBR	"\xf3\x0f\x1e\xfa"

int step_cpython(void)
{
	struct stepper_state *state = stepper_state(0);
	const __u8 *code = state && !state->note ? read_around(state->frame.pc) : 0;
	__u64 sp, fp;

	if (!code)
		return STEP_UNSURE;
	sp = state->frame.sp;
	fp = state->frame.fp;
	/* Its caller is the interpreter. */
	state->note = true;
	if (IS_AT(PLAIN, 6) || (state->is_interrupted && IS_AT(PLAIN, 4)))
		return step_to(state, read_word(sp + WORD), sp + 2 * WORD, fp);
	if (IS_AT(FRAMED, 6) || (state->is_interrupted && (IS_AT(FRAMED, 1) || IS_AT(FRAMED, 4))))
		return step_by_record(state, sp + 2 * WORD);
	if (state->is_interrupted &&
	    (IS_AT(PLAIN, 0) || IS_AT(PLAIN, 10) || IS_AT(ENDBR PLAIN, 0) ||
	     IS_AT(FRAMED, 0) || IS_AT(FRAMED, 7) || IS_AT(ENDBR FRAMED, 0)))
		return step_to(state, read_word(sp), sp + WORD, fp);
	return STEP_UNSURE;
}

#else

/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x3; ldp x29, x30, [sp], 16 */
#define BODY	"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x60\x00\x3f\xd6\xfd\x7b\xc1\xa8"
#define LR	30

/* Before the body can come bti and paciasp, and after it autiasp. Then it returns. */
int step_cpython(void)
{
	struct stepper_state *state = stepper_state(0);
	const __u8 *code = state && !state->note ? read_around(state->frame.pc) : 0;
	bool is_hint;

	if (!code)
		return STEP_UNSURE;
	/* Its caller is the interpreter. */
	state->note = true;
	if (IS_AT(BODY, 12) || (state->is_interrupted && (IS_AT(BODY, 4) || IS_AT(BODY, 8))))
		return step_by_record(state, state->frame.sp + 2 * WORD);
	is_hint = IS_AT("\x03\xd5", -2);
	if (state->is_interrupted &&
	    (IS_AT(BODY, 0) || IS_AT(BODY, 16) || (is_hint && (IS_AT(BODY, -4) || IS_AT(BODY, -8))) ||
	     (IS_AT(BODY, 20) && IS_AT("\x03\xd5\xc0\x03\x5f\xd6", 2))))
		return step_to(state, state->registers[LR], state->frame.sp, state->frame.fp);
	return STEP_UNSURE;
}

#endif
