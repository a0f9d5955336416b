// SPDX-License-Identifier: GPL-2.0-or-later
// Counts the steps at which the walker's stack was exact, and says where it was not.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "steps/regions.hpp"
#include "support/chain.hpp"

namespace selftest {

// What the walker made of a stack.
struct Walk {
    Chain chain;
    bool is_called_exact = false;
    std::optional<std::size_t> first_gap = {};  // if that is known
};

struct Tally {
    std::uint64_t steps = 0;
    std::uint64_t exact = 0;  // right, and called exact
    std::uint64_t lies = 0;   // wrong, and called exact

    double percent_exact() const {
        return 100 * static_cast<double>(exact) / static_cast<double>(steps);
    }
};

class Score {
public:
    // Reads the process's mappings, to name the places.
    explicit Score(pid_t pid) : regions_(code_regions(pid)) {}

    void add(const Chain& truth, const Walk& walk);

    // Of the steps in files whose name contains `file`.
    Tally tally(const std::string& file = "") const;
    std::string worst_misses(std::size_t count) const;

private:
    struct Miss {
        std::uint64_t steps = 0;
        std::uint64_t lies = 0;
        std::uint64_t first_pc = 0;
    };

    std::string place_of(std::uint64_t address) const;

    std::vector<CodeRegion> regions_;
    std::unordered_map<std::uint64_t, Tally> by_pc_;
    // By the last frame that was right, whose rule gave a wrong caller or none.
    std::map<std::uint64_t, Miss> misses_;
};

}  // namespace selftest
