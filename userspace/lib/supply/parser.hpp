// SPDX-License-Identifier: GPL-2.0-or-later
// One request's way through the daemon, and the child that is working on it.
#pragma once

#include "supply/answer.hpp"

namespace sframe::supply {

using Clock = std::chrono::steady_clock;

struct Job {
    Request request;
    std::string path;
    uid_t user = 0;            // who first mapped it
    std::uint64_t memory = 0;  // what its parser may allocate
    unsigned failures = 0;
    Clock::time_point retry_at;
};

// What all parsers together may use.
struct Resources {
    static Resources of_this_machine();

    // Enough for nearly any file of this size. One that needs more is tried again with all.
    std::uint64_t memory_for(const Request& request) const;

    std::size_t parsers;
    std::uint64_t memory;
};

// Tells a parser that waits for a file system from one that is busy, or is starved of CPU time.
class Progress {
public:
    static constexpr std::chrono::milliseconds interval{250};

    // It looks only if `interval` has passed since it last did.
    void check(const Child& child, const Request& request);

    // It should give its place to a file that waits.
    bool is_stuck() const;
    // It should end even if none does.
    bool is_overdue() const;

private:
    Clock::time_point started_ = Clock::now();
    Clock::time_point checked_ = started_;
    std::chrono::nanoseconds cpu_time_{};
    Clock::duration waiting_{};  // without a break
    Clock::duration waited_{};   // in all
};

struct Parser {
    Job job;
    std::unique_ptr<Child> child;
    Progress progress;
};

}  // namespace sframe::supply
