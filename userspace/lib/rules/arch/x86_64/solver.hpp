// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the frame at the start of each block, by following the code forwards.
//
// Where no jump or call leads to a block, its frame is a guess: that of a function's start, or
// that of a computed jump nearby. Each guess is a trial, which is undone if the code that it
// reaches contradicts it.
#pragma once

#include "rules/arch/trials.hpp"
#include "rules/arch/x86_64/frame.hpp"
#include "rules/arch/x86_64/graph.hpp"

namespace sframe::x86 {

using Frames = Solution<Frame>;

// For code that has no rules, any block can start a function.
Frames solve_unknown_code(const Graph& graph);

}  // namespace sframe::x86
