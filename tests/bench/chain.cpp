// SPDX-License-Identifier: GPL-2.0-or-later
// Frames of several sizes. Half of the functions save the frame pointer, as most real ones do.
#include "chain.hpp"

#include "../selftests/subjects/instructions.hpp"

namespace {

template <int level>
[[gnu::noinline]] void link(int depth, void (*callback)(void*), void* argument) {
    char memory[8 + level % 7 * 16];
    if constexpr (level % 2 == 0) {
        selftest::spoil_frame_pointer();
    }
    if (level == depth) {
        callback(argument);
    } else if constexpr (level < max_chain_depth) {
        link<level + 1>(depth, callback, argument);
    }
    asm volatile("" : : "r"(memory) : "memory");
}

}  // namespace

void chain(int depth, void (*callback)(void*), void* argument) {
    link<1>(depth, callback, argument);
}
