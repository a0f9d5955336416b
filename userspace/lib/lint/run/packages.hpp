// SPDX-License-Identifier: GPL-2.0-or-later
// The packages that a run names.
#pragma once

#include <map>
#include <set>

#include "lint/run/run.hpp"

namespace sframe::lint {

class Packages {
public:
    // Unpacks each named package among the inputs, and puts its members after it.
    Packages(std::vector<Input>& inputs, const Policy& policy, const RunOptions& run,
             Report& report);
    Packages(const Packages&) = delete;
    Packages& operator=(const Packages&) = delete;

    // Lets the input find its debug file in any of them, while this object lives.
    void extend(DebugSearch& search, const Input& input) const;

private:
    void remember(const Member& member);

    std::map<std::string, std::vector<Spooled>> code_;  // by installed path
    std::size_t most_namesakes_ = 0;
    std::set<std::string, std::less<>> staged_trees_;  // folders that have a usr/lib/debug
};

}  // namespace sframe::lint
