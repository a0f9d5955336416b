// SPDX-License-Identifier: GPL-2.0-or-later
// Chooses what of a program the analyser reads.
#pragma once

#include "gen/program.hpp"

namespace sframe::gen {

struct CodeRules {
    RuleMap corrections;  // where the instructions contradict the known rules
    RuleMap derived;      // where there are no known rules
    // What had no known rule and is not just padding, in address order.
    std::vector<Region> gaps;
    std::uint64_t code_bytes = 0;
};

CodeRules read_code(const Program& program, const RuleMap& known);

}  // namespace sframe::gen
