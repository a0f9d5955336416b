// SPDX-License-Identifier: GPL-2.0-or-later
// Compares unwind data with the instructions that it describes.
#pragma once

#include "lint/checks/findings.hpp"
#include "rules/check.hpp"

namespace sframe::lint {

// It makes no finding and changes nothing, so each thread can have one.
class InstructionCheck {
public:
    explicit InstructionCheck(const Binary& binary);

    // The generator's corrections to the rules of one function, valid until the next call. None if
    // the architecture's instructions are not known.
    std::span<const Correction> corrections(Range function, const RuleMap& rules);
    bool finds_fault(Range function, const RuleMap& rules);

private:
    const Binary& binary_;
    std::optional<FunctionCheck> check_;
    std::vector<Correction> corrections_;
};

bool checks_instructions(const Binary& binary, const Findings& findings);
// `source` names where the rules come from.
void check_instructions(Binary& binary, Range function, const RuleMap& rules,
                        std::string_view source, Findings& findings);

}  // namespace sframe::lint
