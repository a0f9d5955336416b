// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/syscall.h>

// Makes a system call with any stack and frame pointer. Returns the address after that call.
extern "C" unsigned long call_with(unsigned long sp, unsigned long fp) {
    unsigned long address = SYS_getppid;
#ifdef __aarch64__
#ifndef __OPTIMIZE__
    // Only with this does GCC count the CFA from x29.
    asm volatile("" : : "r"(__builtin_alloca(address)));
#endif
    // With LR in use, the return address is on the stack.
    asm volatile(
        "mov x9, sp; mov x10, x29; mov x8, %0; mov sp, %1; mov x29, %2; svc #0\n"
        "1: mov sp, x9; mov x29, x10; adr %0, 1b"
        : "+r"(address)
        : "r"(sp), "r"(fp)
        : "x0", "x8", "x9", "x10", "x30", "memory");
#else
    asm volatile(
        "xchg %1, %%rsp; xchg %2, %%rbp; syscall\n"
        "1: xchg %1, %%rsp; xchg %2, %%rbp; lea 1b(%%rip), %0"
        : "+a"(address), "+D"(sp), "+S"(fp)
        :
        : "rcx", "r11", "memory");
#endif
    return address;
}
