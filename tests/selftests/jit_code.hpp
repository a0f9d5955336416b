// SPDX-License-Identifier: GPL-2.0-or-later
// Machine code for jit_test.cpp. Both pieces are a Hop, and make a frame record.
#pragma once

#include <string_view>

namespace selftest {

using namespace std::string_view_literals;

#ifdef __aarch64__

// stp x29, x30, [sp, -16]!; mov x29, sp; mov x2, x0; mov x0, x1; blr x2; ldp ...; ret
inline constexpr auto calls_back =
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\xe2\x03\x00\xaa\xe0\x03\x01\xaa\x40\x00\x3f\xd6"
    "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"sv;
inline constexpr std::size_t after_call = 20;
// stp x29, x30, [sp, -16]!; mov x29, x1; mov x8, SYS_getppid; svc 0; ldp ...; ret
inline constexpr auto samples_with_fp =
    "\xfd\x7b\xbf\xa9\xfd\x03\x01\xaa\xa8\x15\x80\xd2\x01\x00\x00\xd4"
    "\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"sv;

#else

// push %rbp; mov %rsp, %rbp; xchg %rdi, %rsi; call *%rsi; pop %rbp; ret
inline constexpr auto calls_back = "\x55\x48\x89\xe5\x48\x87\xfe\xff\xd6\x5d\xc3"sv;
inline constexpr std::size_t after_call = 9;
// push %rbp; mov %rsi, %rbp; mov $SYS_getppid, %eax; syscall; pop %rbp; ret
inline constexpr auto samples_with_fp = "\x55\x48\x89\xf5\xb8\x6e\0\0\0\x0f\x05\x5d\xc3"sv;

#endif

}  // namespace selftest
