// SPDX-License-Identifier: GPL-2.0-or-later
// Applies waivers, in a time that does not grow with the number of those that do not match.
#pragma once

#include "lint/run/policy.hpp"

namespace sframe::lint {

class Waivers {
public:
    explicit Waivers(const Policy& policy);  // which must outlive it

    // For Options::is_out_of_coverage. `file` has only its names yet.
    std::function<bool(const Location&)> out_of_coverage(const FileReport& file) const;

    // Sets waived findings aside, and reports the waivers that matched none.
    void apply(Report& report) const;

private:
    class FileWaivers;

    // Plain text that a name must have in it for the waiver to match. Lists of them are sorted.
    using Clue = std::pair<std::string, const Waiver*>;
    static void find(const std::vector<Clue>& clues, std::string_view name,
                     std::vector<const Waiver*>& found);

    const Policy& policy_;
    std::vector<Clue> by_path_;
    std::vector<Clue> by_symbol_;
    bool any_leaves_coverage_ = false;
};

}  // namespace sframe::lint
