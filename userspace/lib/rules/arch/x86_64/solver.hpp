// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the frame at the start of each block, by following the code forwards.
//
// Where no jump or call leads to a block, its frame is a guess: that of a function's start, or
// that of a computed jump nearby. Each guess is a trial, which is undone if the code that it
// reaches contradicts it.
#pragma once

#include "rules/arch/x86_64/frame.hpp"
#include "rules/arch/x86_64/graph.hpp"

namespace sframe::x86 {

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

}  // namespace sframe::x86
