// SPDX-License-Identifier: GPL-2.0-or-later
// How `status` and `profile` tell of stacks that are not exact, and of what to do about them.
#pragma once

#include <string>
#include <vector>

#include "core/stack_counts.hpp"

namespace sframe::ctl {

struct Blame {
    std::string culprit;  // printable
    std::string cure;
    StackCounts stacks;
};

Blame blame_jit(std::string_view program, StackCounts stacks);
Blame blame_depth_limit(std::uint64_t stacks);
// What makes the program's JIT code walkable.
std::string_view jit_cure(std::string_view program);

// Rounded down, so that 100.0% means all.
std::string percent(std::uint64_t part, std::uint64_t whole);
// "97.0% exact, 2.0% guessed, 1.0% cut"
std::string describe(const StackCounts& stacks);
// Without those that spoilt no stack.
std::vector<Blame> worst_first(std::vector<Blame> blames);

}  // namespace sframe::ctl
