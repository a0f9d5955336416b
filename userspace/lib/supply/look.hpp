// SPDX-License-Identifier: GPL-2.0-or-later
// One look at a sampled process: does its code still equal the files that its rules are from?
#pragma once

#include <chrono>
#include <map>

#include "supply/device.hpp"

namespace sframe::supply {

// Spaces out a job that is done again and again for many ids, so that it takes little of the time.
class Pace {
public:
    using Clock = std::chrono::steady_clock;

    // `job` is not run if it took too long the last time for that id.
    template <typename Job>
    void run(std::uint64_t id, Job job) {
        const Clock::time_point start = Clock::now();
        if (const auto last = not_before_.find(id);
            last == not_before_.end() || last->second <= start) {
            const Clock::duration spent = cpu_time();
            job();
            not_before_[id] = start + time_share * (cpu_time() - spent);
        }
    }

    void forget_those_that_are_due();

private:
    static constexpr int time_share = 10;

    static Clock::duration cpu_time();  // of this thread

    std::map<std::uint64_t, Clock::time_point> not_before_;
};

// By their ids.
struct LookedFiles {
    std::map<std::uint64_t, sframe_region> timeless;             // where this round has seen each
    std::map<std::uint64_t, std::vector<std::uint64_t>> bounds;  // of the functions in patched ones
};

class Looks {
public:
    explicit Looks(const Device& device) : device_(device) {}

    // Tells the module what it finds. Moved text is looked for only after an inexact stack. Both
    // can wait for a process's file systems, and throw DeviceError.
    void look_at(pid_t pid, bool was_inexact);
    // Reads the files that those processes have in common, each once.
    void end_round();

private:
    void check_digest(const sframe_region& region);

    const Device& device_;
    Pace processes_;
    Pace digests_;
    LookedFiles files_;
};

}  // namespace sframe::supply
