// SPDX-License-Identifier: GPL-2.0-or-later
// Built with several FRAME_BYTES: the same addresses then need different rules. It refers to
// nothing outside itself, so its code also runs from a plain mmap.
#include "hop.hpp"

namespace {

template <int level>
[[gnu::noipa]] void descend(void (*callback)(void*), void* argument) {
    char memory[FRAME_BYTES];
    asm volatile("mov $1, %%ebp" : : "r"(memory) : "rbp", "memory");
    if constexpr (level > 1) {
        descend<level - 1>(callback, argument);
    } else {
        callback(argument);
    }
    asm volatile("" : : "r"(memory) : "memory");
}

}  // namespace

void hop(void (*callback)(void*), void* argument) {
    descend<hop_frames - 1>(callback, argument);
    asm volatile("" : : : "memory");
}
