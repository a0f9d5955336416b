/* SPDX-License-Identifier: GPL-2.0-or-later */
/* As frames-x86_64.S. */
#define BEGIN(name)	.text; .p2align 4; .type name, @function; name:
#define END(name)	.size name, . - name
#define ODD(name)	.data; .quad name; BEGIN(name)

	.data
	.globl	odd_functions
odd_functions:

ODD(half_right)
	.cfi_startproc
	stp	x29, x30, [sp, #-16]!;	.cfi_def_cfa_offset 16; .cfi_offset x30, -8
	mov	x29, sp
	bl	hides_x29
	ldp	x29, x30, [sp], #16
	ret
	.cfi_endproc
END(half_right)

BEGIN(hides_x29)
	.cfi_startproc
	stp	x29, x30, [sp, #-16]!;	.cfi_def_cfa_offset 16; .cfi_offset x30, -8
	mov	x29, sp
	bl	leaf
	ldp	x29, x30, [sp], #16;	.cfi_def_cfa_offset 0; .cfi_restore x30
	ret
	.cfi_endproc
END(hides_x29)

/* GCC's CFI is like this for a large frame. */
ODD(restores_its_frame_pointer_early)
	.cfi_startproc
	sub	sp, sp, #1024;		.cfi_def_cfa_offset 1024
	stp	x29, x30, [sp];		.cfi_offset x29, -1024; .cfi_offset x30, -1016
	mov	x29, sp;		.cfi_def_cfa_register x29
	bl	leaf
	ldp	x29, x30, [sp]
	add	sp, sp, #1024;		.cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30
	ret
	.cfi_endproc
END(restores_its_frame_pointer_early)

ODD(realigns_unannounced)
	.cfi_startproc
	stp	x21, x30, [sp, #-16]!;	.cfi_def_cfa_offset 16; .cfi_offset x30, -8
	mov	x21, sp
	and	sp, x21, #-128
	bl	busy
	mov	sp, x21
	ldp	x21, x30, [sp], #16;	.cfi_def_cfa_offset 0; .cfi_restore x30
	ret
	.cfi_endproc
END(realigns_unannounced)

ODD(switches_under_one_rule)
	.cfi_startproc
	stp	x29, x30, [sp, #-32]!
	adr	x0, 1f
	br	x0
1:	bl	leaf
	ldp	x29, x30, [sp], #32
	ret
	.cfi_endproc
END(switches_under_one_rule)

	.macro	cfa_in reg, callee
BEGIN(cfa_in_\reg)
	.cfi_startproc
	stp	\reg, x30, [sp, #-16]!;	.cfi_def_cfa_offset 16; .cfi_offset x30, -8
	mov	\reg, sp;		.cfi_def_cfa_register \reg
	and	sp, \reg, #-64
	bl	\callee
	mov	sp, \reg;		.cfi_def_cfa_register sp
	ldp	\reg, x30, [sp], #16;	.cfi_def_cfa_offset 0; .cfi_restore x30
	ret
	.cfi_endproc
END(cfa_in_\reg)
	.endm

	cfa_in	x19, cfa_in_x20
	cfa_in	x20, cfa_in_x28
	cfa_in	x28, busy
	.data
	.quad	cfa_in_x19

BEGIN(start_fiber)
	.globl	start_fiber
	.cfi_startproc
	stp	x29, x30, [sp, #-16]!;	.cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8
	adrp	x2, left_sp
	mov	x3, sp
	str	x3, [x2, :lo12:left_sp]
	mov	sp, x0
	mov	x30, #0
	br	x1
	.cfi_endproc
END(start_fiber)

BEGIN(leave_fiber)
	.globl	leave_fiber
	.cfi_startproc
	adrp	x2, left_sp
	ldr	x3, [x2, :lo12:left_sp]
	mov	sp, x3
	ldp	x29, x30, [sp], #16
	ret
	.cfi_endproc
END(leave_fiber)

	.data
	.quad	0
left_sp:
	.quad	0
	.section .note.GNU-stack, "", @progbits
