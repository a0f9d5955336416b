// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from an SFrame section.
#pragma once

#include "rules/rule_map.hpp"

namespace sframe {

// Appends the rules that a look-up would find in one function, whose rows must decode.
// Repeating stubs are written out. Where registers are saved is left out, as it is from CFI.
void read_function_rules(const sframe_section& section, const sframe_function& function,
                         RuleMap& map);

// The rules of a whole section that the core accepted, less the functions that it left out.
RuleMap read_section_rules(const sframe_section& section, std::span<const BadFunction> left_out);

}  // namespace sframe
