// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the frame at the start of each block, by following the code forwards.
//
// Each start is a trial, which is undone if the code contradicts it. A function must save LR
// before it calls and restore it before it returns, so a wrong frame seldom gets far.
#pragma once

#include "rules/arch/arm64/frame.hpp"
#include "rules/arch/arm64/graph.hpp"

namespace sframe::a64 {

struct Frames {
    static constexpr std::uint32_t none = UINT32_MAX;

    std::vector<Frame> distinct;          // most blocks leave the frame as it was, and so share it
    std::vector<std::uint32_t> of_block;  // an index into those, or none
    std::vector<bool> starts_function;

    const Frame* at(BlockId id) const {
        return of_block[id] == none ? nullptr : &distinct[of_block[id]];
    }
};

// For code that has no rules, any block can start a function.
Frames solve_unknown_code(const Graph& graph);
// Each part is a function that has rules. Only what surely is reached gets a frame.
Frames solve_known_functions(const Graph& graph);

}  // namespace sframe::a64
