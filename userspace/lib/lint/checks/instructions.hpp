// SPDX-License-Identifier: GPL-2.0-or-later
// Compares unwind data with the instructions that it describes.
#pragma once

#include "lint/checks/findings.hpp"
#include "rules/arch/analyser.hpp"

namespace sframe::lint {

class InstructionCheck {
public:
    // `source` names where the rules come from, for the findings.
    InstructionCheck(Binary& binary, Findings& findings, std::string_view source);

    // Functions come in order of address. They are read in batches, and the last by finish().
    void add(Range function, const RuleMap& rules);
    void finish();

private:
    Binary& binary_;
    Findings& findings_;
    std::string_view source_;
    const Analyser* analyser_;
    std::vector<Region> batch_;
    std::size_t batch_bytes_ = 0;
    RuleMap batch_rules_;
};

}  // namespace sframe::lint
