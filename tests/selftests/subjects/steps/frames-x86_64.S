/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Functions whose CFI is wrong, missing or unusual. frames.cpp calls those that ODD() lists. */
#define BEGIN(name)	.text; .p2align 4; .type name, @function; name:
#define END(name)	.size name, . - name
#define ODD(name)	.data; .quad name; BEGIN(name)

	.data
	.globl	odd_functions
odd_functions:

/* The CFI of both is right at the call, but says nothing of rbp. The first's is wrong at its end. */
ODD(half_right)
	.cfi_startproc
	push	%rbp;		.cfi_def_cfa_offset 16
	mov	%rsp, %rbp
	call	hides_rbp
	pop	%rbp
	ret
	.cfi_endproc
END(half_right)

BEGIN(hides_rbp)
	.cfi_startproc
	test	%rsp, %rsp
	jz	1f
	push	%rbp;		.cfi_def_cfa_offset 16
	mov	%rsp, %rbp
	call	leaf
	pop	%rbp;		.cfi_def_cfa_offset 8
1:	ret
	.cfi_endproc
END(hides_rbp)

ODD(borrows_its_frame_pointer)
	.cfi_startproc
	push	%rbp;		.cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
	mov	%rsp, %rbp;	.cfi_def_cfa_register %rbp
	push	%rbp
	push	%rbp
	lea	-96(%rsp), %rbp
	call	leaf
	pop	%rbp
	pop	%rbp
	pop	%rbp;		.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
END(borrows_its_frame_pointer)

ODD(realigns_unannounced)
	.cfi_startproc
	push	%r13;		.cfi_def_cfa_offset 16
	mov	%rsp, %r13
	and	$-128, %rsp
	call	busy
	mov	%r13, %rsp
	pop	%r13;		.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
END(realigns_unannounced)

ODD(reads_its_pc)
	.cfi_startproc
	call	1f
1:	pop	%rax
	ret
	.cfi_endproc
END(reads_its_pc)

ODD(switches_under_one_rule)
	.cfi_startproc
	sub	$24, %rsp
	lea	1f(%rip), %rax
	jmp	*%rax
1:	call	leaf
	add	$24, %rsp
	ret
	.cfi_endproc
END(switches_under_one_rule)

ODD(keeps_its_size_in_a_slot)
	mov	%rsp, %r11
	and	$31, %r11d
	add	$96, %r11
	sub	%r11, %rsp
	mov	%r11, 64(%rsp)
	call	leaf
	mov	64(%rsp), %r11
	add	%r11, %rsp
	ret
END(keeps_its_size_in_a_slot)

ODD(adds_its_size_from_the_slot)
	mov	%rsp, %rax
	and	$63, %eax
	sub	%rax, %rsp
	push	%rax
	push	%rax
	call	busy
	pop	%rax
	add	(%rsp), %rsp
	add	$8, %rsp
	ret
END(adds_its_size_from_the_slot)

ODD(keeps_its_size_in_a_register)
	push	%r14
	mov	%rsp, %r14
	and	$63, %r14d
	sub	%r14, %rsp
	call	busy
	add	%r14, %rsp
	pop	%r14
	ret
END(keeps_its_size_in_a_register)

	.macro	cfa_in reg, callee
BEGIN(cfa_in_\reg)
	.cfi_startproc
	push	%\reg;		.cfi_def_cfa_offset 16; .cfi_offset %\reg, -16
	mov	%rsp, %\reg;	.cfi_def_cfa_register %\reg
	and	$-64, %rsp
	sub	$64, %rsp
	call	\callee
	mov	%\reg, %rsp;	.cfi_def_cfa_register %rsp
	pop	%\reg;		.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
END(cfa_in_\reg)
	.endm

	cfa_in	rbx, cfa_in_r12
	cfa_in	r12, cfa_in_r15
	cfa_in	r15, busy
	.data
	.quad	cfa_in_rbx

/* As fiber libraries do, it starts a function with a return address of zero. It is right or cut. */
BEGIN(start_fiber)
	.globl	start_fiber
	.cfi_startproc
	push	%rbp;		.cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
	mov	%rsp, left_sp(%rip)
	xor	%ebp, %ebp
	lea	-8(%rdi), %rsp
	jmp	*%rsi
	.cfi_endproc
END(start_fiber)

BEGIN(leave_fiber)
	.globl	leave_fiber
	.cfi_startproc
	mov	left_sp(%rip), %rsp
	pop	%rbp
	ret
	.cfi_endproc
END(leave_fiber)

	.data
	.quad	0
left_sp:
	.quad	0
	.section .note.GNU-stack, "", @progbits
