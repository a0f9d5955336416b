// SPDX-License-Identifier: GPL-2.0-or-later
// A child that is making a table for the daemon, and what such children may use.
#pragma once

#include "supply/answer.hpp"
#include "supply/backlog.hpp"

namespace sframe::supply {

// What all parsers together may use.
struct Resources {
    static Resources of_this_machine();

    // Enough for nearly any file of this size. One that needs more is tried again with all.
    std::uint64_t memory_for(std::uint64_t file_size) const;

    std::size_t parsers;
    std::uint64_t memory;
};

// Tells a parser that waits for a file system from one that is busy, or is starved of CPU time.
class Progress {
public:
    static constexpr std::chrono::milliseconds interval{250};

    // It looks only if `interval` has passed since it last did.
    void check(const Child& child, const StandIn& stand_in);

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
    StandIn stand_in;
    std::uint64_t memory = 0;  // what it may allocate
    std::unique_ptr<Child> child;
    Progress progress;
};

}  // namespace sframe::supply
