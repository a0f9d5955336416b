// SPDX-License-Identifier: GPL-2.0-or-later
// The checks of `sframectl doctor`.
#pragma once

#include <linux/perf_event.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sframe::doctor {

enum class Health {
    ok,
    unknown,
    warning,  // something works less well
    failure,  // stacks will not be complete
};

struct Diagnosis {
    Health health;
    std::string_view topic;
    std::string text;  // untrusted
    std::string cure = {};
};

using Diagnoses = std::vector<Diagnosis>;

struct Machine {
    std::filesystem::path root;  // where /proc, /sys, /boot and /lib are
    std::string release;         // as uname -r prints it
    bool has_module = false;     // then whatever would stop insmod no longer matters
};

// All that files can tell. It needs no privilege.
Diagnoses examine_kernel(const Machine& machine);

// Its CPU, hypervisor, PMUs and settings for perf, a line each. It names no user, host or program.
std::string describe_machine(const Machine& machine);

struct Sampling {
    std::string_view name;
    perf_event_attr event;
};

// The ways to sample that a machine has, if it opens the events that `can_open` accepts.
std::vector<Sampling> ways_to_sample(const std::function<bool(const perf_event_attr&)>& can_open);
// `right` of them had all the callers that they should.
Diagnosis judge_samples(std::string_view name, std::size_t samples, std::size_t right,
                        std::size_t callers);

// Samples a call chain of this thread in each of those ways, and compares the kernel's stacks with
// backtrace(3). The module must have tables for this process.
Diagnoses examine_own_stacks();

}  // namespace sframe::doctor
