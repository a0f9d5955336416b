// SPDX-License-Identifier: GPL-2.0-or-later
// Runs a program of subjects/steps one instruction at a time, from its first call of getppid()
// to its second.
#pragma once

#include <functional>
#include <string>

#include "harness/process.hpp"
#include "harness/sampler.hpp"
#include "stepping/machine.hpp"

namespace selftest {

class Workload {
public:
    using Visitor = std::function<void(const Machine& state, const Chain& kernel)>;

    // Runs it at full speed to the first marker.
    explicit Workload(const std::string& program, const char* argument = nullptr);

    pid_t pid() const { return child_.pid(); }
    std::uint64_t entry_point() const;
    // Throws unless every step was sampled, up to the second marker.
    void step_to_end(const Visitor& visit);

private:
    Tracee next_system_call_stop() const;

    Child child_;
};

}  // namespace selftest
