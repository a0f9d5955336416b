// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/rules/rules.hpp"

#include <algorithm>
#include <array>

namespace sframe::lint {

std::string_view severity_name(Severity severity) {
    constexpr std::array names{"note", "warning", "error"};
    return names.at(static_cast<std::size_t>(severity));
}

std::span<const RuleGroup> rule_groups() {
    static const std::array groups{packaging_rules(), truth_rules(),    coverage_rules(),
                                   table_rules(),     function_rules(), input_rules()};
    return groups;
}

const std::vector<const Rule*>& all_rules() {
    static const std::vector<const Rule*> rules = [] {
        std::vector<const Rule*> list;
        for (const RuleGroup& group : rule_groups()) {
            for (const Rule& rule : group.rules) {
                list.push_back(&rule);
            }
        }
        return list;
    }();
    return rules;
}

const Rule* find_rule(std::string_view id) {
    const auto found = std::ranges::find(all_rules(), id, &Rule::id);
    return found == all_rules().end() ? nullptr : *found;
}

}  // namespace sframe::lint
