// SPDX-License-Identifier: GPL-2.0-or-later
// How far stacks can be trusted.
#pragma once

#include <cstdint>

namespace sframe {

struct StackCounts {
    std::uint64_t exact = 0;    // every step was by a rule, down to a root
    std::uint64_t guessed = 0;  // it reached a root, with a step by frame pointer
    std::uint64_t cut = 0;      // it reached no root

    std::uint64_t total() const { return exact + guessed + cut; }

    StackCounts& operator+=(const StackCounts& other) {
        exact += other.exact;
        guessed += other.guessed;
        cut += other.cut;
        return *this;
    }
};

}  // namespace sframe
