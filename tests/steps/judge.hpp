// SPDX-License-Identifier: GPL-2.0-or-later
// Holds a walker to what the manual claims, at each instruction of a workload.
#pragma once

#include "steps/workload.hpp"

namespace selftest {

// No wrong stack may be called exact, and this share must be right and be called so. Enough of the
// steps must lie in the library, which is given by a part of its file's name.
void expect_steps_exact(Stepper& stepper, const std::string& program, const std::string& library,
                        double percent = 100);

// Go's runtime has a few instructions at which a stack can only be cut.
inline void expect_go_steps_exact(Stepper& stepper, const std::string& program) {
    expect_steps_exact(stepper, program, "go-", 99.9);
}

}  // namespace selftest
