// SPDX-License-Identifier: GPL-2.0-or-later
// Holds a walker to what the manual claims, at each instruction of a workload.
#pragma once

#include "steps/workload.hpp"

namespace selftest {

// Every stack must be right, and be called exact. Enough of the steps must lie in the library,
// which is given by a part of its file's name.
void expect_every_step_exact(Stepper& stepper, const std::string& program,
                             const std::string& library);

// The same for Go, whose runtime has a few instructions at which a stack can only be cut.
void expect_go_steps_exact(Stepper& stepper, const std::string& program);

}  // namespace selftest
