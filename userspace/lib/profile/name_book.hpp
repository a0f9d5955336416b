// SPDX-License-Identifier: GPL-2.0-or-later
// The names of every address in some stacks. Each file is read once, by a child of its own.
#pragma once

#include <chrono>

#include "profile/placer.hpp"
#include "symbols/names.hpp"

namespace sframe::profile {

struct Search {
    // Debug files are looked for in the process's root, in ours, and then here.
    Root last_resort{};
    // The busiest files come first, and none is begun after this.
    std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

class NameBook {
public:
    // Adds a line to `troubles` for each file that cannot be read.
    NameBook(const PlacedStacks& placed, const Search& search, std::vector<std::string>& troubles);

    // Null if the site has no file that could be read.
    const symbols::Place* in_file(const Site& site, std::uint64_t address) const;
    const symbols::Frames* in_jit_map(pid_t pid, std::uint64_t address) const;
    std::string build_id(const Site& site) const;

private:
    std::map<const OpenFile*, symbols::Names> files_;
    std::map<pid_t, symbols::Names> jit_maps_;
};

}  // namespace sframe::profile
