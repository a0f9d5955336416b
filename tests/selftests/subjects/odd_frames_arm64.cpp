// SPDX-License-Identifier: GPL-2.0-or-later
// Frames of the kinds that only hand-written assembly has.
asm(R"(
    .pushsection .text

frameless_leaf:
    .cfi_startproc
    ret
    .cfi_endproc

return_address_in_register:
    .cfi_startproc
    mov x15, x30
    .cfi_register x30, x15
    bl frameless_leaf
    ret x15
    .cfi_endproc

cfa_in_register:
    .cfi_startproc
    mov x9, sp
    .cfi_def_cfa_register x9
    sub x10, sp, #200
    and sp, x10, #-64
    mov sp, x9
    .cfi_def_cfa_register sp
    ret
    .cfi_endproc

frame_pointer_alone:
    .cfi_startproc
    str x29, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    mov x29, #1
    ldr x29, [sp], #16
    .cfi_restore x29
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc

    .globl odd_frames
odd_frames:
    .cfi_startproc
    stp x30, x19, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x30, -32
    bl return_address_in_register
    bl cfa_in_register
    bl frame_pointer_alone
    ldp x30, x19, [sp], #32
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
    .cfi_endproc

    .popsection
)");
