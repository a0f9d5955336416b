// SPDX-License-Identifier: GPL-2.0-or-later
// One recording, from supplying tables to the last sample.
#pragma once

#include "profile/record/command.hpp"
#include "profile/record/interrupts.hpp"
#include "profile/record/sampler.hpp"
#include "supply/device.hpp"

namespace sframe::record {

// One of `command`, `pid` and `sampler.all_processes` says what to sample.
struct Options {
    SamplerOptions sampler;
    std::vector<std::string> command;
    pid_t pid = 0;
    double seconds = 0;  // 0: no limit
};

struct Recording {
    profile::Tracker tracker;
    Samples samples;
    std::optional<Command> command;  // has exited or has been told to; the caller waits for it
};

// Until the module and its daemon have nothing pending. False after an interrupt, or so long.
bool wait_for_tables(const Device& device, const Interrupts& interrupts,
                     std::chrono::duration<double> patience);

using Notify = std::function<void(std::string_view)>;

// Returns when the command or process exits, the time is up, or SIGINT or SIGTERM comes.
// Call it on the only thread. Throws std::runtime_error.
Recording record(const Options& options, const Notify& notify);

}  // namespace sframe::record
