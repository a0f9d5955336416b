// SPDX-License-Identifier: GPL-2.0-or-later
// 400,000 rows in code that never runs, to make a library's table large. With so few functions,
// the compiled table is larger than the section, so a limit can refuse it after all the work.
#ifdef __aarch64__
#define PUSH "str x0, [sp, #-8]!"
#define POP "ldr x0, [sp], #8"
#else
#define PUSH "push %rax"
#define POP "pop %rax"
#endif

asm(R"(
    .text
    .rept 1600
    .cfi_startproc
    .rept 125
    )" PUSH R"(
    .cfi_adjust_cfa_offset 8
    )" POP R"(
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc
    .endr
)");
