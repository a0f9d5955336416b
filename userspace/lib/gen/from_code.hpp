// SPDX-License-Identifier: GPL-2.0-or-later
// Reads a program's instructions: to check the rules that it has, and to derive those that it
// lacks.
#pragma once

#include "gen/program.hpp"

namespace sframe::gen {

struct CodeFindings {
    std::vector<Range> corrections;  // where the instructions overrule the known rules
    std::vector<CheckedFunction> checked;
    // What had no known rule and is not just padding, in address order.
    std::vector<Region> gaps;
    RuleMap derived;  // for those
    std::uint64_t code_bytes = 0;
};

// Checks every function that `rules` has, corrects them there, and adds the derived rules.
CodeFindings read_code(const Program& program, RuleMap& rules);

}  // namespace sframe::gen
