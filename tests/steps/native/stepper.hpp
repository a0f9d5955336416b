// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "steps/workload.hpp"

namespace selftest {

// Steps with ptrace on the real CPU, and walks each stack in this process. It needs no module.
Stepper step_natively;

}  // namespace selftest
