/* SPDX-License-Identifier: GPL-2.0-or-later */
/* As idioms-x86_64.S, which explains the two builds. */
#ifdef RIGHT
#define CFI(...)	__VA_ARGS__
#define WRONG(...)
#else
#define CFI(...)
#define WRONG(...)	__VA_ARGS__
#endif
#define BEGIN(name)	.p2align 4; .globl name; .type name, @function; name: CFI(.cfi_startproc)
#define END(name)	CFI(.cfi_endproc); .size name, . - name
#define DEPTH(n)	CFI(.cfi_def_cfa sp, n)
#define RECORD(n)	DEPTH(n); CFI(.cfi_offset x29, -n; .cfi_offset x30, 8 - n)
#define NO_FRAME	DEPTH(0); CFI(.cfi_restore x29; .cfi_restore x30)

	.text

BEGIN(_start)
	CFI(.cfi_undefined x30)
	mov	x29, #0
	mov	x30, #0
	mov	x0, sp
	b	.Lleaf
END(_start)

BEGIN(leaf_with_vectors_on_the_stack)
.Lleaf:
	sub	sp, sp, #64;			DEPTH(64)
	mov	x9, sp
	st1	{v8.8b-v11.8b}, [x9], #32
	str	q29, [x9]
	fmov	d30, x0
	ld1	{v8.8b-v11.8b}, [sp], #32;	DEPTH(32)
	ldp	q0, q1, [sp], #32;		DEPTH(0)
	ret
END(leaf_with_vectors_on_the_stack)

BEGIN(frame_of_varying_size)
	stp	x29, x30, [sp, #-32]!;		RECORD(32)
	mov	x29, sp
	sub	sp, sp, x0;			CFI(.cfi_def_cfa x29, 32)
	blr	x1
	mov	sp, x29;			DEPTH(32)
	ldp	x29, x30, [sp], #32;		NO_FRAME
	ret
END(frame_of_varying_size)

BEGIN(large_frame_by_a_constant)
	mov	x12, #0x2340
	movk	x12, #1, lsl #16
	sub	sp, sp, x12;			DEPTH(0x12340)
	add	sp, sp, x12;			DEPTH(0)
	ret
END(large_frame_by_a_constant)

BEGIN(signed_with_key_b)
	CFI(.cfi_b_key_frame)
	hint	#27;				CFI(.cfi_negate_ra_state)
	stp	x29, x30, [sp, #-16]!;		RECORD(16)
	bl	.Lleaf
	ldp	x29, x30, [sp], #16;		NO_FRAME
	hint	#31;				CFI(.cfi_negate_ra_state)
	ret
END(signed_with_key_b)

BEGIN(return_address_in_a_register)
	mov	x15, x30;			CFI(.cfi_register x30, x15)
	bl	.Lleaf
	ret	x15
END(return_address_in_a_register)

/* A return column holds for the whole function, and so also before the copy. */
BEGIN(another_return_column)
	WRONG(.cfi_startproc; .cfi_return_column x15)
	nop
	mov	x15, x30;			CFI(.cfi_register x30, x15)
	bl	.Lleaf
	ret	x15
	WRONG(.cfi_endproc)
END(another_return_column)

BEGIN(return_address_in_the_callers_frame)
	stp	x28, x30, [sp, #16];		CFI(.cfi_offset x30, 24)
	eor	x30, x0, x1
	ldr	x30, [sp, #24]
	ret
END(return_address_in_the_callers_frame)

BEGIN(cases_that_only_a_table_reaches)
	stp	x29, x30, [sp, #-16]!;		RECORD(16)
	br	x1
	add	x0, x0, #1
	b	1f
	sub	x0, x0, #1
	br	x2
	blr	x3
1:	ldp	x29, x30, [sp], #16;		NO_FRAME
	ret
END(cases_that_only_a_table_reaches)

BEGIN(call_that_does_not_return)
	stp	x29, x30, [sp, #-48]!;		RECORD(48)
	mov	x29, sp
	mov	x0, #1
	blr	x1
END(call_that_does_not_return)

BEGIN(endless_function_after_it)
	stp	x29, x30, [sp, #-16]!;		RECORD(16)
1:	blr	x0
	b	1b
END(endless_function_after_it)

	.word	0x12345678, 0x17ffffff, 0xa9bf7bfd, 0

BEGIN(veneer_after_data)
	adrp	x16, .Lleaf
	add	x16, x16, :lo12:.Lleaf
	br	x16
END(veneer_after_data)

BEGIN(frame_under_one_rule)
	WRONG(.cfi_startproc)
	stp	x29, x30, [sp, #-16]!;		RECORD(16)
	bl	.Lleaf
	ldp	x29, x30, [sp], #16;		NO_FRAME
	ret
	WRONG(.cfi_endproc)
END(frame_under_one_rule)

BEGIN(epilogue_with_no_cfi)
	WRONG(.cfi_startproc)
	sub	sp, sp, #32;			DEPTH(32); WRONG(.cfi_def_cfa_offset 32)
	add	sp, sp, #32;			DEPTH(0)
	ret
	WRONG(.cfi_endproc)
END(epilogue_with_no_cfi)

BEGIN(outlined_prologue)
	WRONG(.cfi_startproc)
	stp	x29, x30, [sp, #-32]!;		RECORD(32)
	bl	1f;				.cfi_def_cfa x29, 32; .cfi_offset x29, -32; .cfi_offset x30, -24
	sub	sp, sp, x0
	mov	sp, x29;			.cfi_def_cfa sp, 32
	ldp	x29, x30, [sp], #32;		.cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30
	ret
	WRONG(.cfi_endproc)
END(outlined_prologue)

BEGIN(rest_of_the_prologue)
	WRONG(.cfi_startproc)
1:	mov	x29, sp
	ret
	WRONG(.cfi_endproc)
END(rest_of_the_prologue)

BEGIN(resolver_whose_cfi_forgets_the_plt)
	WRONG(.cfi_startproc)
	DEPTH(16); CFI(.cfi_offset x30, -8)
	nop;					WRONG(.cfi_offset x30, 8)
	bl	.Lleaf
	ldp	x17, x30, [sp], #16;		NO_FRAME
	br	x16
	WRONG(.cfi_endproc)
END(resolver_whose_cfi_forgets_the_plt)

#define LABEL(name)	.globl name; .type name, @function; .size name, 4; name:

	nop
LABEL(signal_return)
	mov	x8, #139
	svc	#0

	mov	x8, #220
	svc	#0
LABEL(after_clone)
	cbz	x0, 1f
	ret
1:
LABEL(new_thread)
	ldp	x1, x0, [sp], #16
	blr	x1
	mov	x8, #93
	svc	#0

	bl	1f
	brk	#0
1:	adr	x1, 2f
	str	x1, [x0]
	ret
2:
LABEL(coroutine_exit)
	mov	x0, #0
	bl	.Lleaf
