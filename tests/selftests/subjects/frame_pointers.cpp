// SPDX-License-Identifier: GPL-2.0-or-later
// No libc, so that it also builds for 32 bits. Its only system call is exit, ten frames down.
#include "opaque.hpp"

namespace {

[[OPAQUE]] void descend(int depth) {
    if (depth > 0) {
        descend(depth - 1);
    } else {
#if defined(__x86_64__)
        asm volatile("syscall" : : "a"(60), "D"(0));
#elif defined(__aarch64__)
        asm volatile("mov x8, #93; mov x0, #0; svc #0");
#elif defined(__arm__)
        asm volatile("mov r7, #1; mov r0, #0; svc #0");
#else
        asm volatile("int $0x80" : : "a"(1), "b"(0));
#endif
    }
    asm volatile("" : : "r"(&depth) : "memory");
}

}  // namespace

extern "C" void _start() {
    descend(10);
    asm volatile("");
}
