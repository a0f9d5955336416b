// SPDX-License-Identifier: GPL-2.0-or-later
// The last moment of a C++ throw. libgcc copies the handler's registers and address over the slots
// in which it has saved its own caller's, and then leaves through its epilogue. From the copy on,
// its CFI leads to the handler's function with a stack pointer that is not that function's.
#pragma once

#include "rules/arch/analyser.hpp"

namespace sframe {

// For a function that saves the registers of an exception. During the copy, its return address
// comes from another place, where that can be found. In the epilogue there is no rule.
RuleMap landing_rules(const Analyser& analyser, const KnownFunction& function);

}  // namespace sframe
