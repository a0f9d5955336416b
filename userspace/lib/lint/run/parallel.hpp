// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <atomic>
#include <mutex>

#include "base/threads.hpp"
#include "lint/run/run.hpp"

namespace sframe::lint {

// Calls `job` with each index below `count`, and with its thread's number, below `run.jobs`.
inline void in_parallel(std::size_t count, const RunOptions& run, std::string_view activity,
                        const std::function<void(std::size_t index, unsigned thread)>& job) {
    std::atomic<std::size_t> next = 0;
    std::atomic<unsigned> threads = 0;
    std::mutex progress_lock;
    std::size_t done = 0;
    const auto work = [&] {
        const unsigned thread = threads++;
        for (std::size_t index = next++; index < count; index = next++) {
            job(index, thread);
            if (run.progress) {
                const std::lock_guard guard(progress_lock);
                run.progress(activity, ++done, count);
            }
        }
    };
    run_in_threads(std::min<std::size_t>(run.jobs, count), work);
}

}  // namespace sframe::lint
