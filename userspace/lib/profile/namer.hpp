// SPDX-License-Identifier: GPL-2.0-or-later
// From stacks of addresses to a tree of names.
#pragma once

#include "core/stack_counts.hpp"
#include "profile/call_tree.hpp"
#include "profile/tracker.hpp"

namespace sframe::profile {

// Samples that had the same addresses, under the same mappings.
struct Stack {
    pid_t pid = 0;
    std::string thread_name;
    bool in_kernel = false;
    std::vector<std::uint64_t> addresses;  // innermost first; none for a kernel thread
    std::uint64_t time = 0;                // of any one of them
    std::uint64_t samples = 0;
    // From the module. A gap is a frame that had no rule, counted from 1; 0 if there was none.
    std::uint32_t end = SFRAME_END_OUTERMOST;
    std::size_t first_gap = 0;
    std::size_t last_gap = 0;
};

struct Culprit {
    std::string path;
    bool is_jit = false;  // the code is not the file's, but was made by that program

    auto operator<=>(const Culprit&) const = default;
};

struct Profile {
    CallTree tree;
    StackCounts stacks;  // of the samples that have a user stack
    std::map<Culprit, StackCounts> blame;
    std::uint64_t at_depth_limit = 0;
};

Profile name_stacks(std::vector<Stack> stacks, Tracker& tracker);

}  // namespace sframe::profile
