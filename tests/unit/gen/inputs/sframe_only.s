# SPDX-License-Identifier: GPL-2.0-or-later
# A function that has SFrame and no .eh_frame.
	.cfi_sections .sframe
	.text
	.globl	sframe_only
	.type	sframe_only, @function
sframe_only:
	.cfi_startproc
	sub	$40, %rsp
	.cfi_def_cfa_offset 48
	add	$40, %rsp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size	sframe_only, . - sframe_only
	.section .note.GNU-stack, "", @progbits
