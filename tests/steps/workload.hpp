// SPDX-License-Identifier: GPL-2.0-or-later
// A program of selftests/subjects/steps. Its work lies between two markers, which are calls of
// getppid().
#pragma once

#include <functional>
#include <string>

#include "steps/machine.hpp"
#include "steps/score.hpp"
#include "support/process.hpp"

namespace selftest {

class Workload {
public:
    // Runs it at full speed, and leaves it stopped by ptrace as the first marker returns.
    explicit Workload(const std::string& program);

    const Child& child() const { return child_; }
    pid_t pid() const { return child_.pid(); }
    std::uint64_t entry_point() const;

private:
    void run_to_system_call() const;

    Child child_;
};

using StepVisitor = std::function<void(const Machine& state, const Walk& walk)>;
// Visits each instruction up to the second marker, or throws.
using Stepper = void(const Workload& workload, const StepVisitor& visit);

// Throws the complaint unless the condition holds.
void require(bool condition, const char* complaint);

}  // namespace selftest
