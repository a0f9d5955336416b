// SPDX-License-Identifier: GPL-2.0-or-later
// Built with several FRAME_BYTES: the same addresses then need different rules. It refers to
// nothing outside itself, so its code also runs from a plain mmap.
#include "hop.hpp"
#include "instructions.hpp"
#include "opaque.hpp"

#ifndef MIDDLE_SECTION
#define MIDDLE_SECTION ".text"
#endif

namespace {

[[gnu::always_inline]] inline void call_from_frame(auto function, auto... arguments) {
    char memory[FRAME_BYTES];
    selftest::spoil_frame_pointer();
    asm volatile("" : : "r"(memory) : "memory");
    function(arguments...);
    asm volatile("" : : "r"(memory) : "memory");
}

}  // namespace

// Protected, so that calls to them are direct, and a test can still find them.
#pragma GCC visibility push(protected)

extern "C" [[OPAQUE]] void hop_inner(void (*callback)(void*), void* argument) {
#if defined(WITH_NOPS) && defined(__x86_64__)
    asm volatile(
        ".globl short_nop, long_nop; short_nop: .byte 0x0f, 0x1f, 0x44, 0, 0;"
        "long_nop: .byte 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0");
#endif
    call_from_frame(callback, argument);
}

extern "C" [[OPAQUE, gnu::section(MIDDLE_SECTION)]] void hop_middle(void (*callback)(void*),
                                                                    void* argument) {
    call_from_frame(hop_inner, callback, argument);
}

#pragma GCC visibility pop

void hop(void (*callback)(void*), void* argument) {
    call_from_frame(hop_middle, callback, argument);
}
