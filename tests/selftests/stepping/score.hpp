// SPDX-License-Identifier: GPL-2.0-or-later
// Counts the steps at which the kernel's callchain was exact, and says where it was not.
#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "harness/sampler.hpp"

namespace selftest {

struct Tally {
    std::uint64_t steps = 0;
    std::uint64_t wrong = 0;

    double percent_exact() const {
        return 100 * static_cast<double>(steps - wrong) / static_cast<double>(steps);
    }
};

class Score {
public:
    // Reads the process's mappings, to name the places.
    explicit Score(pid_t pid);

    // Both chains begin with the PC.
    void add(const Chain& truth, const Chain& kernel);

    // Of the steps in files whose path contains `file`.
    Tally tally(const std::string& file = "") const;
    std::string worst_misses(std::size_t count) const;

private:
    struct Miss {
        std::uint64_t steps = 0;
        std::uint64_t first_pc = 0;
    };
    struct Region {
        std::uint64_t start = 0;
        std::uint64_t offset = 0;
        std::string path;
    };

    std::string place_of(std::uint64_t address) const;

    std::unordered_map<std::uint64_t, Tally> by_pc_;
    // By the last frame that was right, whose rule gave a wrong caller or none.
    std::map<std::uint64_t, Miss> misses_;
    std::map<std::uint64_t, Region> regions_by_end_;
};

}  // namespace selftest
