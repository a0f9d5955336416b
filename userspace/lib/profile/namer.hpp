// SPDX-License-Identifier: GPL-2.0-or-later
// From stacks of addresses to a tree of names.
#pragma once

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
};

struct Profile {
    CallTree tree;
    std::uint64_t user_samples = 0;      // that have a user stack
    std::uint64_t complete_samples = 0;  // whose stack ends in an outermost frame
};

Profile name_stacks(std::vector<Stack> stacks, Tracker& tracker);

}  // namespace sframe::profile
