// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include <sframe/codes.h>

#include "profile/record/stacks.h"

namespace sframe::profile {

// Samples that had the same addresses, under the same mappings. Off the CPU, a sample is a wait.
struct Stack {
    pid_t pid = 0;
    std::string thread_name;
    bool in_kernel = false;
    std::vector<std::uint64_t> addresses;  // innermost first; none for a kernel thread
    std::uint64_t time = 0;                // of any one of them
    std::uint64_t samples = 0;
    std::uint64_t blocked_nanoseconds = 0;
    std::vector<std::uint64_t> kernel_addresses{};
    // From the module. A gap is a frame that had no rule, counted from 1; 0 if there was none.
    std::uint32_t end = SFRAME_END_OUTERMOST;
    std::size_t first_gap = 0;
    std::size_t last_gap = 0;
    std::uint32_t blame = 0;  // an sframe_blame, unless it is exact
    std::uint32_t blamed_file = 0;

    // What it counts for in a report: samples, or the microseconds for which it was blocked.
    std::uint64_t weight() const {
        constexpr std::uint64_t microsecond = 1000;
        return blocked_nanoseconds == 0 ? samples
                                        : (blocked_nanoseconds + microsecond - 1) / microsecond;
    }
};

}  // namespace sframe::profile
