// SPDX-License-Identifier: GPL-2.0-or-later
// The few instructions that tests need. All are inlined, and so have their caller's unwind rules.
#pragma once

namespace selftest {

#ifdef __aarch64__

[[gnu::always_inline]] inline long system_call(long number, long first = 0, long second = 0,
                                               long third = 0, long fourth = 0) {
    register long x8 asm("x8") = number;
    register long x0 asm("x0") = first;
    register long x1 asm("x1") = second;
    register long x2 asm("x2") = third;
    register long x3 asm("x3") = fourth;
    register long x5 asm("x5") = 0;
    asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x5) : "memory");
    return x0;
}

// GCC would not save x29. It stays that of some outer frame, so a walk by it skips these.
#define SPOIL_FRAME_POINTER ""
#define COUNT_DOWN "1: subs %0, %0, #1; b.ne 1b"

#else

[[gnu::always_inline]] inline long system_call(long number, long first = 0, long second = 0,
                                               long third = 0, long fourth = 0) {
    register long r10 asm("r10") = fourth;
    register long r9 asm("r9") = 0;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r9)
                 : "rcx", "r11", "memory");
    return number;
}

#define SPOIL_FRAME_POINTER "mov $1, %%ebp" : : : "rbp"
#define COUNT_DOWN "1: dec %0; jnz 1b"

#endif

// With rubbish in that register, only a table can find the callers.
[[gnu::always_inline]] inline void spoil_frame_pointer() {
#ifndef KEEP_FRAME_POINTER
    asm volatile(SPOIL_FRAME_POINTER);
#endif
}

}  // namespace selftest
