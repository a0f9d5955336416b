// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/syscall.h>

// Makes a system call with any stack and frame pointer. Returns the address after that call.
extern "C" unsigned long call_with(unsigned long sp, unsigned long fp) {
    unsigned long address = SYS_getppid;
    asm volatile(
        "xchg %1, %%rsp; xchg %2, %%rbp; syscall\n"
        "1: xchg %1, %%rsp; xchg %2, %%rbp; lea 1b(%%rip), %0"
        : "+a"(address), "+D"(sp), "+S"(fp)
        :
        : "rcx", "r11", "memory");
    return address;
}
