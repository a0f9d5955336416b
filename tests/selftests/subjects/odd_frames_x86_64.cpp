// SPDX-License-Identifier: GPL-2.0-or-later
// Frames of the kinds that only hand-written assembly has, OpenSSL's above all.
asm(R"(
    .pushsection .text

frameless_leaf:
    .cfi_startproc
    ret
    .cfi_endproc

pushing_leaf:
    .cfi_startproc
    push %rax
    .cfi_adjust_cfa_offset 8
    pop %rax
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc

cfa_in_register:
    .cfi_startproc
    mov %rsp, %r11
    .cfi_def_cfa_register %r11
    sub $200, %rsp
    and $-64, %rsp
    call frameless_leaf
    mov %r11, %rsp
    .cfi_def_cfa_register %rsp
    ret
    .cfi_endproc

return_address_in_register:
    .cfi_startproc
    pop %rdx
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rdx
    nop
    push %rdx
    .cfi_def_cfa_offset 8
    .cfi_offset %rip, -8
    ret
    .cfi_endproc

cfa_in_memory:
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    sub $200, %rsp
    and $-64, %rsp
    mov %rax, 24(%rsp)
    .cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8  # CFA = [rsp + 24] + 8
    xor %eax, %eax
    call pushing_leaf
    mov 24(%rsp), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

cfa_indexed:
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    mov $5, %r9d
    sub $200, %rsp
    and $-64, %rsp
    mov %rax, 8(%rsp, %r9, 8)
    # CFA = [rsp + 8 + r9 * 8] + 8
    .cfi_escape 0x0f, 10, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22, 0x06, 0x23, 8
    xor %eax, %eax
    call frameless_leaf
    mov 8(%rsp, %r9, 8), %rsp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

    .globl odd_frames
odd_frames:
    .cfi_startproc
    call cfa_in_register
    call return_address_in_register
    call cfa_in_memory
    call cfa_indexed
    ret
    .cfi_endproc

    .popsection
)");
