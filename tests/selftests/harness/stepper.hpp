// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "steps/workload.hpp"

namespace selftest {

// Samples each step with a perf event, so that the module walks its stack.
Stepper step_with_module;

}  // namespace selftest
