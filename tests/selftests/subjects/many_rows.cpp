// SPDX-License-Identifier: GPL-2.0-or-later
// 400,000 rows in code that never runs, to make a library's table large.
asm(R"(
    .text
    .rept 8000
    .cfi_startproc
    .rept 25
    push %rax
    .cfi_adjust_cfa_offset 8
    pop %rax
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc
    .endr
)");
