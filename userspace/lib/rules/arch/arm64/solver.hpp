// SPDX-License-Identifier: GPL-2.0-or-later
// Finds the frame at the start of each block, by following the code forwards.
//
// Each start is a trial, which is undone if the code contradicts it. A function must save LR
// before it calls and restore it before it returns, so a wrong frame seldom gets far.
#pragma once

#include "rules/arch/arm64/frame.hpp"
#include "rules/arch/arm64/graph.hpp"
#include "rules/arch/trials.hpp"

namespace sframe::a64 {

using Frames = Solution<Frame>;

// For code that has no rules, any block can start a function.
Frames solve_unknown_code(const Graph& graph);

}  // namespace sframe::a64
