// SPDX-License-Identifier: GPL-2.0-or-later
// The rules' explanations, for a terminal and for the manual.
#include <fmt/core.h>

#include "lint/checks/catalog.hpp"
#include "lint/output/output.hpp"

namespace sframe::lint {
namespace {

constexpr std::size_t terminal_width = 78;
constexpr std::size_t page_width = 100;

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
        "`sframe-lint --explain ID` prints the same text. [lint.md](lint.md) says how to select, "
        "ignore and\nwaive rules. A defect in a function's structure makes the kernel leave that "
        "function out; most defects\nin the table's structure make it refuse the file. A cure here "
        "is "
        "the general one; a finding's own\nsuits the tools that made the file.\n";
    std::optional<Group> group;
    for (const LintRule* rule : all_rules()) {
        if (rule->group != group) {
            group = rule->group;
            page += fmt::format("\n## {}\n", group_title(*group));
        }
        page += fmt::format(
            "\n### {}\n\n{}\n{}\n{}", rule->id,
            wrapped(fmt::format("**{}:** {}.", severity_name(rule->severity), rule->summary),
                    page_width),
            wrapped(rule->cause, page_width),
            wrapped(fmt::format("*Cure:* {}", general_cure(*rule)), page_width));
    }
    return page;
}

}  // namespace sframe::lint
