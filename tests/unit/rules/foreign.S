/* SPDX-License-Identifier: GPL-2.0-or-later */
/* As GHC's code does, this returns through a stack of its own, and calls C as a function would. */
	.text
	.rept	20
	.p2align 4
#ifdef __x86_64__
	sub	$8, %rsp
	call	*%rax
	add	$8, %rsp
	add	$16, %rbp
	jmp	*(%rbp)
#else
	add	x20, x20, #16
	ldr	x17, [x20]
	br	x17
#endif
	.endr

	.section .note.GNU-stack, "", @progbits
