// SPDX-License-Identifier: GPL-2.0-or-later
// No libc and no loader: its first system call is the one that is sampled. It then writes the
// return addresses that the sample should have to stdout, as raw words.
#include <sys/syscall.h>

#include "instructions.hpp"
#include "opaque.hpp"

namespace {

void* returns[2];

[[OPAQUE]] void inner() {
    selftest::system_call(SYS_getppid);
    returns[0] = __builtin_return_address(0);
}

[[OPAQUE]] void outer() {
    inner();
    returns[1] = __builtin_return_address(0);
}

}  // namespace

extern "C" void _start() {
    outer();
    selftest::system_call(SYS_write, 1, reinterpret_cast<long>(returns), sizeof(returns));
    selftest::system_call(SYS_exit);
}
