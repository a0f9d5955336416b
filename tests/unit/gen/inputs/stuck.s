# SPDX-License-Identifier: GPL-2.0-or-later
# No CFI. After the loop, no rule can find the caller.
	.text
	.globl	stuck
	.type	stuck, @function
stuck:
	push	%rbx
	dec	%edi
1:	push	%rax
	dec	%edi
	jnz	1b
	ud2
	.size	stuck, . - stuck
	.section .note.GNU-stack, "", @progbits
