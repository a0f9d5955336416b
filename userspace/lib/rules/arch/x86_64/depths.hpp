// SPDX-License-Identifier: GPL-2.0-or-later
// How far each block's stack pointer is below the CFA, solved without knowing where functions are.
//
// Each depth is an unknown. Jumps give differences between unknowns, and a return or a call's
// target pins one. The result only guides the solver: it says which calls come back, and rules
// out frames that a block cannot have.
#pragma once

#include <optional>

#include "rules/arch/x86_64/graph.hpp"

namespace sframe::x86 {

struct Depths {
    std::vector<std::optional<std::int32_t>> at_start;  // by block
    std::vector<bool> comes_back;  // by block: whether the call that ends it leads to the next
};

Depths solve_depths(const Graph& graph);

// The depth at which a block must jump through its slot. That is a tail call, except in a PLT's
// header: there the resolver gets two more words, the last from the slot before its own.
std::int32_t depth_at_slot_jump(std::span<const Instruction> block);

}  // namespace sframe::x86
