// SPDX-License-Identifier: GPL-2.0-or-later
// Rules for Go's functions.
#pragma once

#include "elf/go_table.hpp"
#include "rules/rule_map.hpp"

namespace sframe::a64 {

RuleMap go_rules(const ElfFile& elf, std::span<const GoFunction> functions);

// Code that has left its caller's stack must find it again. This follows `code` straight to its
// return, and gives the rule for the SP that it will have computed by then, and for nothing else.
std::optional<sframe_rule> rule_from_way_back(Region code);

}  // namespace sframe::a64
