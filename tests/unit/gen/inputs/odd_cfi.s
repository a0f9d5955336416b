# SPDX-License-Identifier: GPL-2.0-or-later
# One-byte rows: plain, flexible, beyond standard SFrame, beyond any SFrame, and plain again.
	.text
	.globl	odd
	.type	odd, @function
odd:
	.cfi_startproc
	nop
	.cfi_def_cfa %r10, 0
	nop
	.cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x23, 8	# CFA = [rsp + 16] + 8
	nop
	.cfi_escape 0x0f, 5, 0x77, 16, 0x06, 0x06, 0x06	# CFA = [[[rsp + 16]]]
	nop
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size	odd, . - odd
	.section .note.GNU-stack, "", @progbits
