// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <functional>
#include <future>
#include <vector>

namespace sframe {

// Where the system refuses a thread, the task runs when its result is asked for.
inline constexpr std::launch in_a_thread_if_possible = std::launch::async | std::launch::deferred;

// Runs `work` in this thread and in `count - 1` others, and passes on what it throws.
inline void run_in_threads(std::size_t count, const std::function<void()>& work) {
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < count) {
        helpers.push_back(std::async(in_a_thread_if_possible, work));
    }
    work();
    for (std::future<void>& helper : helpers) {
        helper.get();
    }
}

}  // namespace sframe
