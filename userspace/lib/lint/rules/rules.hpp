// SPDX-License-Identifier: GPL-2.0-or-later
// The rules and their explanations. An id is a promise: never change or reuse one.
#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace sframe::lint {

enum class Severity { note, warning, error };

std::string_view severity_name(Severity severity);

// In the texts, `backquotes` mark commands and names.
struct Rule {
    std::string_view id;
    Severity severity;
    std::string_view summary;
    std::string_view cause;
    std::string_view cure;
};

struct RuleGroup {
    std::string_view title;
    std::vector<Rule> rules;
};

std::span<const RuleGroup> rule_groups();
const std::vector<const Rule*>& all_rules();
const Rule* find_rule(std::string_view id);  // null if there is none

// A cure that rules of several groups share, and that a report gives only once.
inline constexpr std::string_view use_gnu_ld =
    "Link with GNU ld (`-fuse-ld=bfd`) from the same binutils release as the assembler.";

// The parts of rule_groups()
RuleGroup packaging_rules();
RuleGroup truth_rules();
RuleGroup coverage_rules();
RuleGroup table_rules();
RuleGroup function_rules();
RuleGroup input_rules();

}  // namespace sframe::lint
