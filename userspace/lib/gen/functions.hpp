// SPDX-License-Identifier: GPL-2.0-or-later
// What the surveys of a file's functions say together, where one alone does not tell.
#pragma once

#include "gen/encoder.hpp"
#include "rules/survey.hpp"

namespace sframe::gen {

class SurveyedFunctions {
public:
    explicit SurveyedFunctions(const Arch& arch) : arch_(arch) {}

    // In any order, with no overlap.
    void add(Range range, const Survey& survey);

    // Returns where each function saves registers, in order of address. `changed` gets new rules
    // for the functions that remove their own arguments.
    std::vector<CheckedFunction> finish(const RuleMap& rules, RuleMap& changed) &&;

private:
    struct Function : CheckedFunction {
        bool has_own_saves;
        bool has_inherited = false;
        std::uint16_t pops;
    };

    struct Jump : Survey::Exit {
        std::uint64_t source;
    };

    Function* function_at(std::uint64_t address);
    void pass_on_saves();
    void pass_on_pops();

    const Arch& arch_;
    std::vector<Function> functions_;
    std::vector<Jump> jumps_;
};

}  // namespace sframe::gen
