// SPDX-License-Identifier: GPL-2.0-or-later
// What a project has accepted for now. Documentation/lint.md describes the file.
#pragma once

#include <map>

#include "lint/run/policy.hpp"

namespace sframe::lint {

class Baseline {
public:
    struct Accepted {
        std::string rule;
        std::string symbol;
        std::uint64_t count = 0;

        auto key() const { return std::tie(rule, symbol); }
    };

    struct Entry {
        std::optional<Coverage> coverage;
        std::vector<Accepted> findings;  // sorted, with no key twice

        void sort_and_merge();
    };

    // One that accepts all that the report has.
    explicit Baseline(const Report& report);
    // Throws UsageError or FileError, which name the file.
    explicit Baseline(const File& file);

    std::string text() const;

    // Sets aside the findings that it has, adds one where coverage has been lost, and counts those
    // that are cured. It then holds no more than the report still needs: see --prune-baseline.
    void apply(Report& report, const std::set<const LintRule*>& idle_rules);

private:
    std::map<std::string, Entry> files_;
};

}  // namespace sframe::lint
