// SPDX-License-Identifier: GPL-2.0-or-later
// No libc and no loader: its first system call is the one that is sampled. It then writes the
// return addresses that the sample should have to stdout, as raw words.
#include <sys/syscall.h>

#include "opaque.hpp"

namespace {

void* returns[2];

[[gnu::always_inline]] inline void call(long number, long first, const void* second, long third) {
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(first), "S"(second), "d"(third)
                 : "rcx", "r11", "memory");
}

[[OPAQUE]] void inner() {
    call(SYS_getppid, 0, nullptr, 0);
    returns[0] = __builtin_return_address(0);
}

[[OPAQUE]] void outer() {
    inner();
    returns[1] = __builtin_return_address(0);
}

}  // namespace

extern "C" void _start() {
    outer();
    call(SYS_write, 1, returns, sizeof(returns));
    call(SYS_exit, 0, nullptr, 0);
}
