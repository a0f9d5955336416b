/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Idioms of hand-written assembly. Built as RIGHT, each has the CFI that is true of it, which the
 * assembler and the CFI reader turn into the expected rules. Built as BARE, it has none, or only
 * the wrong CFI that such code often has.
 */
#ifdef RIGHT
#define CFI(...)	__VA_ARGS__
#define WRONG(...)
#else
#define CFI(...)
#define WRONG(...)	__VA_ARGS__
#endif
#define BEGIN(name)	.p2align 4; .globl name; .type name, @function; name: CFI(.cfi_startproc)
#define END(name)	CFI(.cfi_endproc); .size name, . - name
#define DEPTH(n)	CFI(.cfi_def_cfa %rsp, n)
#define FP_AT(n)	CFI(.cfi_offset %rbp, n)
#define FP_BACK		CFI(.cfi_restore %rbp)

	.text

BEGIN(old_sp_in_a_register)
	sub	$16, %rsp;	DEPTH(24)
	mov	%rbx, (%rsp)
	mov	%rbp, 8(%rsp);	FP_AT(-16)
	mov	%rsp, %rbx
	xor	%ebp, %ebp
	and	$-4096, %rsp;	CFI(.cfi_def_cfa %rbx, 24)
	sub	%rdi, %rsp
	mov	%rbx, %rsp;	DEPTH(24)
	mov	(%rsp), %rbx
	mov	8(%rsp), %rbp
	add	$16, %rsp;	DEPTH(8); FP_BACK
	ret
END(old_sp_in_a_register)

BEGIN(old_sp_in_a_slot)
	push	%rbp;		DEPTH(16); FP_AT(-16)
	mov	%rsp, %rax
	and	$-32, %rsp;	CFI(.cfi_def_cfa %rax, 16)
	push	%rax;		CFI(.cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 16)	/* [rsp] + 16 */
	mov	%rsp, %rbp;	CFI(.cfi_escape 0x0f, 5, 0x76, 0, 0x06, 0x23, 16)	/* [rbp] + 16 */
	sub	%rdi, %rsp
	call	*%rsi
	mov	%rbp, %rsp
	pop	%rsp;		DEPTH(16)
	pop	%rbp;		DEPTH(8); FP_BACK
	ret
END(old_sp_in_a_slot)

BEGIN(cases_that_only_a_table_reaches)
	push	%rbp;		DEPTH(16); FP_AT(-16)
	push	%rbx;		DEPTH(24)
	mov	%rdi, %rbp
	jmp	*(%rsi, %rdi, 8)
	inc	%rbx
	jmp	1f
	dec	%rbx
	jmp	*%rdx
1:	pop	%rbx;		DEPTH(16)
	pop	%rbp;		DEPTH(8); FP_BACK
	ret
END(cases_that_only_a_table_reaches)

	/* The subroutine returns only by way of its second entry, which is called too. */
BEGIN(subroutine_with_two_entries)
1:	inc	%eax
2:	inc	%edx
	ret
END(subroutine_with_two_entries)

BEGIN(frameless_callers_that_share_an_end)
	call	2b
	jmp	3f
	call	1b
3:	inc	%ecx
	ret
END(frameless_callers_that_share_an_end)

BEGIN(call_that_does_not_return)
	sub	$40, %rsp;	DEPTH(48)
	call	*%rdi
END(call_that_does_not_return)

BEGIN(leaf_after_it)
	mov	%edi, %eax
	ret
END(leaf_after_it)

	/* Its last byte begins a long instruction, which runs over the next function's start. */
	.byte	0x06, 0xff, 0xff, 0x37, 0x17, 0x07, 0x06, 0x06, 0x06, 0x06, 0x06, 0x06, 0xe8

BEGIN(function_after_data)
	push	%rbx;		DEPTH(16)
	push	%r12;		DEPTH(24)
	pop	%r12;		DEPTH(16)
	pop	%rbx;		DEPTH(8)
	ret
END(function_after_data)

BEGIN(jump_over_a_prefix)
	push	%rbx;		DEPTH(16)
	jz	1f
	lock
1:	incl	(%rdi)
	pop	%rbx;		DEPTH(8)
	ret
END(jump_over_a_prefix)

BEGIN(return_address_in_a_register)
	pop	%rdi;		DEPTH(0); CFI(.cfi_register %rip, %rdi)
	syscall
	push	%rdi;		DEPTH(8); CFI(.cfi_offset %rip, -8)
	ret
END(return_address_in_a_register)

BEGIN(fence_on_the_return_address)
	lock orq $0, (%rsp)
	ret
END(fence_on_the_return_address)

BEGIN(stack_probe)
	lea	-0x4000(%rsp), %r11;	CFI(.cfi_def_cfa %r11, 0x4008)
1:	sub	$0x1000, %rsp
	orq	$0, (%rsp)
	cmp	%r11, %rsp
	jne	1b;		DEPTH(0x4008)
	add	$0x4000, %rsp;	DEPTH(8)
	ret
END(stack_probe)

/* Its CFI is right. The first round of the loop is no reason to doubt the depth after it. */
BEGIN(stack_probe_with_cfi)
	WRONG(.cfi_startproc)
	push	%rbx;		.cfi_def_cfa_offset 16
	mov	%rsp, %r11
	sub	$0x4000, %r11;	.cfi_def_cfa %r11, 0x4010
1:	sub	$0x1000, %rsp
	movq	$0, (%rsp)
	cmp	%r11, %rsp
	jne	1b
	sub	$0x10, %rsp;	.cfi_def_cfa %rsp, 0x4020
	call	*%rdi
	add	$0x4010, %rsp;	.cfi_def_cfa_offset 16
	pop	%rbx;		.cfi_def_cfa_offset 8
	ret
	WRONG(.cfi_endproc)
END(stack_probe_with_cfi)

/* Its directives come late, which says nothing against the landing pad. */
BEGIN(landing_pad_after_late_cfi)
	WRONG(.cfi_startproc)
	push	%rbx;		DEPTH(16)
	sub	$16, %rsp;	.cfi_def_cfa_offset 32
	call	*%rdi
	add	$16, %rsp;	.cfi_def_cfa_offset 16
	pop	%rbx;		.cfi_def_cfa_offset 8
	ret;			.cfi_def_cfa_offset 32
	mov	%rax, %rdi
	call	*%rbx
	WRONG(.cfi_endproc)
END(landing_pad_after_late_cfi)

BEGIN(pushes_under_one_rule)
	WRONG(.cfi_startproc)
	test	%edi, %edi
	push	%rbp;		DEPTH(16); FP_AT(-16)
	mov	%rdi, %rbp
	pop	%rbp;		DEPTH(8); FP_BACK
	ret
	WRONG(.cfi_endproc)
END(pushes_under_one_rule)

BEGIN(second_exit_forgets_the_frame)
	WRONG(.cfi_startproc)
	sub	$24, %rsp;	.cfi_adjust_cfa_offset 24
	jz	1f
	add	$24, %rsp;	.cfi_adjust_cfa_offset -24
	ret;			DEPTH(32)
1:	add	$24, %rsp;	.cfi_adjust_cfa_offset -24
	ret
	WRONG(.cfi_endproc)
END(second_exit_forgets_the_frame)

BEGIN(epilogue_with_no_cfi)
	WRONG(.cfi_startproc)
	push	%rbx;		.cfi_adjust_cfa_offset 8
	pop	%rbx;		DEPTH(8)
	ret
	WRONG(.cfi_endproc)
END(epilogue_with_no_cfi)

/* The CFI describes the frame of the stack that it switches to, on purpose. */
BEGIN(switch_of_stacks)
	WRONG(.cfi_startproc)
	mov	(%rdi), %rsp;	.cfi_def_cfa %rsp, 16
	pop	%rbx;		.cfi_def_cfa %rsp, 8
	ret
	WRONG(.cfi_endproc)
END(switch_of_stacks)

/* The next two have true CFI either way. The first's slot is gone when it jumps to the second. */
BEGIN(restores_by_a_move)
	WRONG(.cfi_startproc)
	sub	$56, %rsp;	.cfi_def_cfa_offset 64
	mov	%rbp, 40(%rsp);	.cfi_offset %rbp, -24
	mov	%rdx, %rbp
	mov	40(%rsp), %rbp;	.cfi_restore %rbp
	add	$56, %rsp;	.cfi_def_cfa_offset 8
	jmp	1f
	WRONG(.cfi_endproc)
END(restores_by_a_move)

BEGIN(saves_in_another_slot)
	WRONG(.cfi_startproc)
1:	sub	$72, %rsp;	.cfi_def_cfa_offset 80
	mov	%rbp, 32(%rsp);	.cfi_offset %rbp, -48
	mov	%rsi, %rbp
	call	*%rdi
	mov	32(%rsp), %rbp;	.cfi_restore %rbp
	add	$72, %rsp;	.cfi_def_cfa_offset 8
	ret
	WRONG(.cfi_endproc)
END(saves_in_another_slot)

/* The same within code that has no CFI. */
BEGIN(saves_twice)
	sub	$24, %rsp;	DEPTH(32)
	mov	%rbp, 8(%rsp);	FP_AT(-24)
	mov	%rdx, %rbp
	mov	8(%rsp), %rbp
	add	$24, %rsp;	DEPTH(8); FP_BACK
	sub	$72, %rsp;	DEPTH(80)
	mov	%rbp, 32(%rsp);	FP_AT(-48)
	mov	%rsi, %rbp
	mov	32(%rsp), %rbp
	add	$72, %rsp;	DEPTH(8); FP_BACK
	ret
END(saves_twice)

/* GCC puts a no-op, which never runs, before a landing pad that would start a cold part. */
BEGIN(cold_part_after_a_nop)
	WRONG(.cfi_startproc)
	nop;			.cfi_def_cfa_offset 48
	mov	%rax, %rdi
	call	*%rbx
	WRONG(.cfi_endproc)
END(cold_part_after_a_nop)

BEGIN(entry_that_runs_through_padding)
	WRONG(.cfi_startproc)
	mov	%rsi, %rdx
	WRONG(.cfi_endproc)
	.p2align 4
	WRONG(.cfi_startproc)
	ret
	WRONG(.cfi_endproc)
END(entry_that_runs_through_padding)

/* The rest have no CFI either way. */
	.p2align 4
	.irp	name, shares_its_end, shares_it_deeper, shared_end, signal_return, after_clone, \
		new_thread, leaves_its_stack, on_another_stack, _start
	.type	\name, @function
	.endr
shares_its_end:
	push	%rbx
shared_end:
	inc	%eax
	jmp	*%rsi

shares_it_deeper:
	test	%edi, %edi
	jz	1f
	sub	$24, %rsp
	jmp	shared_end
1:	ret

	nop
signal_return:
	mov	$15, %rax
	syscall

	.p2align 4
	mov	$56, %eax
	syscall
after_clone:
	test	%eax, %eax
	jnz	1f
new_thread:
	xor	%ebp, %ebp
	pop	%rdi
	call	*%r9
	hlt
1:	ret

	call	leaves_its_stack
	hlt

	.p2align 4
leaves_its_stack:
	push	%rbx
	lea	16(%rsp), %rax
	mov	(%rdi), %rsp
on_another_stack:
	call	*%rsi
	hlt

	.p2align 4
	.globl	_start
_start:
	push	%rbx
	call	*%rdx
	hlt

	.section .note.GNU-stack, "", @progbits
