# SPDX-License-Identifier: GPL-2.0-or-later
	.cfi_sections .debug_frame
	.text
	.cfi_startproc
	.cfi_signal_frame
	ret
	.cfi_endproc
	.section .note.GNU-stack, "", @progbits
