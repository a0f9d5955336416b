// SPDX-License-Identifier: GPL-2.0-or-later
// Checks the rules of a function against its instructions. The generator and the linter both do.
#pragma once

#include "rules/survey.hpp"

namespace sframe {

class FunctionCheck {
public:
    // `entry_code` is where the program starts, after any stub.
    explicit FunctionCheck(const Analyser& analyser, std::optional<std::uint64_t> entry_code = {})
        : analyser_(analyser), entry_code_(entry_code) {}

    // False for a function that its instructions cannot be compared with, such as the return from
    // a signal handler. Otherwise the next three describe it.
    bool run(const KnownFunction& function);

    std::span<const Correction> corrections() const { return corrections_; }  // in order
    // All its rules, if there are any corrections.
    const RuleMap& corrected_rules() const { return corrected_; }
    const Survey& survey() const { return survey_; }  // with the corrected rules

private:
    void correct(const KnownFunction& function, bool is_entry);

    const Analyser& analyser_;
    std::optional<std::uint64_t> entry_code_;
    Survey survey_;
    std::vector<Correction> corrections_;
    RuleMap corrected_;
};

}  // namespace sframe
