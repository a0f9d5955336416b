// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/checks/catalog.hpp"

#include <algorithm>

#include "lint/checks/checks.hpp"
#include "lint/checks/refusals.hpp"
#include "lint/checks/waiver.hpp"

namespace sframe::lint {

const LintRules& all_rules() {
    static const LintRules rules = [] {
        LintRules all;
        for (const LintRules& some : {packaging_rules(),
                                      truth_rules(),
                                      instruction_rules(),
                                      coverage_rules(),
                                      frame_rules(),
                                      file_rules(),
                                      archive_rules(),
                                      refusal_rules(),
                                      structure_rules(),
                                      {&unused_waiver}}) {
            all.insert(all.end(), some.begin(), some.end());
        }
        std::ranges::stable_sort(all, {}, &LintRule::group);
        return all;
    }();
    return rules;
}

const LintRule* find_rule(std::string_view id) {
    const auto found = std::ranges::find(all_rules(), id, &LintRule::id);
    return found == all_rules().end() ? nullptr : *found;
}

std::string_view group_title(Group group) {
    constexpr std::array titles{
        "Packaging",          "Truth", "Coverage and stack frames", "Table structure",
        "Function structure", "Inputs"};
    return titles.at(static_cast<std::size_t>(group));
}

}  // namespace sframe::lint
