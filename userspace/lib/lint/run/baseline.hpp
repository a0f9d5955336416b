// SPDX-License-Identifier: GPL-2.0-or-later
// What a project has accepted for now. Documentation/lint.md describes the file.
#pragma once

#include <map>

#include "lint/run/policy.hpp"

namespace sframe::lint {

class Baseline {
public:
    // Throws UsageError, which names `path`.
    Baseline(std::string_view text, const std::string& path);
    static std::string text_for(const Report& report);

    // Moves the findings that it has aside, and adds one where coverage has been lost.
    void apply(Report& report) const;

private:
    using RuleAndSymbol = std::pair<std::string, std::string>;

    struct Entry {
        std::optional<Coverage> coverage;
        std::map<RuleAndSymbol, std::uint64_t> counts;
    };

    static RuleAndSymbol key_of(const Finding& finding);

    std::map<std::string, Entry> files_;
};

}  // namespace sframe::lint
