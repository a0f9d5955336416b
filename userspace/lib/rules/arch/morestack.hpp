// SPDX-License-Identifier: GPL-2.0-or-later
// To grow a goroutine's stack, Go's morestack suspends it and goes on on the system stack. Go's own
// profiles lead from there to the goroutine, through the context that morestack has saved.
#pragma once

#include "rules/arch/analyser.hpp"

namespace sframe {

struct MorestackCode {
    const Analyser& analyser;
    Region morestack;
    Region systemstack;  // its way back shows where the running goroutine's context is
    std::optional<sframe_rule> (*rule_from_way_back)(Region code);
    // Holds the suspended function's own return address, where a call leaves that in a register.
    std::optional<std::uint8_t> link_holder;
};

// The rule for morestack after its switch. Of kind SFRAME_RULE_NONE if the code is not understood.
sframe_rule morestack_rule(const MorestackCode& code);

// Empty if there is no such function.
Region go_function_code(const ElfFile& elf, std::span<const GoFunction> functions,
                        std::string_view name);

// Go's functions keep no register for their callers. A rule that is marked so is not checked again.
sframe_rule as_checked(const Arch& arch, sframe_rule rule);

}  // namespace sframe
