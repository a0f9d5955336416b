// SPDX-License-Identifier: GPL-2.0-or-later
// One recording, from supplying tables to the last sample.
#pragma once

#include "profile/placer.hpp"
#include "profile/record/command.hpp"
#include "profile/record/sampler.hpp"
#include "profile/record/tables.hpp"

namespace sframe::record {

// One of `command`, `pids`, `sampler.cgroup` and `sampler.all_processes` says what to sample.
struct Options {
    SamplerOptions sampler;
    std::vector<std::string> command;
    std::optional<User> user;  // who runs the command
    std::vector<pid_t> pids;
    double seconds = 0;         // 0: no limit
    double period_seconds = 0;  // 0: the recording is one period
};

struct Period {
    profile::PlacedStacks stacks;
    Conditions conditions;
    std::chrono::system_clock::time_point start;
    std::chrono::nanoseconds duration;
    std::uint64_t module_flags;  // at its end
};

struct Recording {
    Period last_period;
    std::optional<Command> command;  // has exited or has been told to; the caller waits for it
};

// It gets each period but the last, on another thread. A period lasts until the one before it
// has been dealt with.
using Deliver = std::function<void(const Period&)>;

// Returns when the command or the processes exit, the time is up, or SIGINT or SIGTERM comes.
// Call it on the only thread. Throws std::runtime_error.
Recording record(const Options& options, const Notify& notify, const Deliver& deliver);

}  // namespace sframe::record
