// SPDX-License-Identifier: GPL-2.0-or-later
// The rules' explanations, for a terminal and for the manual.
#include <map>

#include <fmt/core.h>

#include "lint/checks/catalog.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

constexpr std::size_t terminal_width = 78;
constexpr std::size_t page_width = 120;

std::string wrapped(std::string_view text, std::size_t width, std::string_view indent = "") {
    std::string result;
    while (!text.empty()) {
        const std::size_t room = width - indent.size();
        const std::string_view line =
            text.size() <= room ? text : text.substr(0, text.rfind(' ', room));
        result += fmt::format("{}{}\n", indent, line);
        text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
    return result;
}

std::string general_cure(const LintRule& rule) {
    return fmt::format("{}{}", rule.cure, rule.fault == Fault::other ? "" : " Or use `--fix`.");
}

}  // namespace

std::string list_rules() {
    std::string text;
    for (const LintRule* rule : all_rules()) {
        text += fmt::format("{:<24} {:<8} {}\n", rule->id, severity_name(rule->severity),
                            rule->summary);
    }
    return text;
}

std::string explain_rule(const LintRule& rule) {
    return fmt::format("{} ({}): {}\n\nCause\n{}\nCure\n{}", rule.id, severity_name(rule.severity),
                       rule.summary, wrapped(rule.cause, terminal_width, "  "),
                       wrapped(general_cure(rule), terminal_width, "  "));
}

std::string rules_page() {
    std::string page =
        "<!-- SPDX-License-Identifier: GPL-2.0-or-later -->\n"
        "<!-- Made from userspace/lib/lint/checks by: sframe-lint --list-rules --format markdown "
        "-->\n"
        "# sframe-lint rules\n\n"
        "`sframe-lint --explain ID` prints the same text, and [lint.md](lint.md) says how to "
        "select, "
        "ignore and\nwaive rules. A cure here is the general one; a finding's own suits the tools "
        "that made the file.\n[`--fix`](lint.md#repairing-a-binary) also cures the rules that are "
        "marked *fixable*.\n\nA defect in a function's structure makes the kernel leave that "
        "function out. Most defects in the table's\nstructure make it refuse the file.\n";
    std::optional<Group> group;
    std::map<std::string_view, std::string_view> first_with_cure;
    for (const LintRule* rule : all_rules()) {
        if (rule->group != group) {
            group = rule->group;
            page += fmt::format("\n## {}\n", group_title(*group));
        }
        const auto [first, is_new] = first_with_cure.emplace(rule->cure, rule->id);
        const std::string reference = fmt::format("As for [{0}](#{0}).", first->second);
        const std::string text =
            fmt::format("**{}{}:** {}. {} *Cure:* {}", severity_name(rule->severity),
                        rule->fault == Fault::other ? "" : ", fixable", rule->summary, rule->cause,
                        is_new || rule->cure.size() < reference.size() ? rule->cure : reference);
        page += fmt::format("\n### {}\n{}", rule->id, wrapped(text, page_width));
    }
    return page;
}

}  // namespace sframe::lint
