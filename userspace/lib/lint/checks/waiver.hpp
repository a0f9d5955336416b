// SPDX-License-Identifier: GPL-2.0-or-later
// The one finding that is about the configuration file, and not a binary.
#pragma once

#include <fmt/core.h>

#include "lint/model/report.hpp"

namespace sframe::lint {

inline constexpr LintRule unused_waiver{
    "unused-waiver",
    Group::inputs,
    Severity::warning,
    "a waiver matched no finding",
    "The defect is fixed, the waiver is misspelt, or its file was not part of this run.",
    "Delete or correct the waiver. When checking only some files, pass `--ignore "
    "unused-waiver`."};

// The first three are the waiver's patterns, of which `symbol` and `path` can be empty.
inline Finding report_unused_waiver(const std::string& rule, const std::string& symbol,
                                    const std::string& path, const SourceLine& where) {
    Finding finding;
    finding.rule = &unused_waiver;
    finding.message =
        fmt::format("the waiver for {}{}{} matched no finding", rule,
                    symbol.empty() ? "" : " in " + symbol, path.empty() ? "" : " in " + path);
    finding.location.emplace().source = where;
    return finding;
}

}  // namespace sframe::lint
