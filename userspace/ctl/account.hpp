// SPDX-License-Identifier: GPL-2.0-or-later
// Why stacks are not exact, and what to do about it. The module blames each stack, and this turns
// its counts into words, for `status` and `profile` alike.
#pragma once

#include <string>
#include <vector>

#include "core/stack_counts.hpp"
#include "supply/device.hpp"

namespace sframe::ctl {

struct Cause {
    std::string_view id;
    std::string_view text;  // with the cure, if there is one
};

struct Blame {
    std::string culprit;  // printable
    Cause cause;
    StackCounts stacks;
    const sframe_file_info* file = nullptr;
    bool is_generated_code = false;
};

Cause cause_of(sframe_blame blame, const sframe_file_info& file, const sframe_status& module);
// Each stack that is not exact is in one of these. The worst comes first.
std::vector<Blame> account_for(const sframe_status& module,
                               std::span<const sframe_file_info> files);

StackCounts counts_of(const sframe_inexact& stacks);
// Rounded down, so that 100.0% means all.
std::string percent(std::uint64_t part, std::uint64_t whole);
// "97.0% exact, 2.0% guessed, 1.0% cut"
std::string describe(const StackCounts& stacks);
// "CULPRIT (CAUSE)"
std::string describe(const Blame& blame);

}  // namespace sframe::ctl
