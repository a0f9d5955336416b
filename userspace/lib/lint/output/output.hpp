// SPDX-License-Identifier: GPL-2.0-or-later
// Everything that sframe-lint prints.
#pragma once

#include "base/file.hpp"
#include "lint/model/report.hpp"

namespace sframe::lint {

inline constexpr int json_indent = 2;

struct TextStyle {
    bool color = false;
    bool quiet = false;    // only the findings that fail the run
    bool verbose = false;  // nothing is folded
};

std::string format_text(const Report& report, const TextStyle& style);
std::string format_json(const Report& report);
std::string format_sarif(const Report& report, bool include_waived = false);
std::string format_junit(const Report& report);
std::string format_github(const Report& report, const TextStyle& style);

// One finding as one plain line, with no line end.
std::string format_finding(const FileReport& file, const Finding& finding);

// A sentence on the baseline's findings that are cured.
std::string describe_cured(const Report& report);

std::string list_rules();
std::string explain_rule(const LintRule& rule);
std::string rules_page();  // Documentation/lint-rules.md

// Each appends to `out`, and returns false if the table or the rule is missing or damaged. They
// throw FileError.
bool dump_tables(const File& file, std::string& out);
bool look_up(const File& file, std::span<const std::uint64_t> addresses, std::string& out);

}  // namespace sframe::lint
