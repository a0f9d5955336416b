// SPDX-License-Identifier: GPL-2.0-or-later
// What the module said of each walk in one thread, by its sframe_walk_done tracepoint.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/fd.hpp"

namespace selftest {

// perf drops a tracepoint that fires while it samples another, so this reads a buffer of ftrace's.
class Verdicts {
public:
    explicit Verdicts(pid_t thread);
    Verdicts(const Verdicts&) = delete;
    Verdicts& operator=(const Verdicts&) = delete;
    ~Verdicts();

    // For each walk since the last call, in order, whether it was called exact.
    std::vector<bool> take();

private:
    sframe::Fd pipe_;
};

}  // namespace selftest
