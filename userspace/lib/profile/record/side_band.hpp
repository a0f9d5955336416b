// SPDX-License-Identifier: GPL-2.0-or-later
// The records in which perf tells of mmap, fork and exec.
#pragma once

#include <linux/perf_event.h>

#include <functional>

#include "profile/tracker.hpp"

namespace sframe::record {

class SideBand {
public:
    using Filter = std::function<bool(pid_t)>;

    SideBand(profile::Tracker& tracker, Filter is_followed)
        : tracker_(tracker), is_followed_(std::move(is_followed)) {}

    // Makes an event write the records that read() takes.
    static void request(perf_event_attr& event);
    void read(const perf_event_header& header);

    // Each since the last call.
    std::uint64_t take_lost_records() { return std::exchange(lost_records_, 0); }
    bool take_was_throttled() { return std::exchange(was_throttled_, false); }

private:
    profile::Tracker& tracker_;
    Filter is_followed_;
    std::uint64_t lost_records_ = 0;
    bool was_throttled_ = false;
};

}  // namespace sframe::record
