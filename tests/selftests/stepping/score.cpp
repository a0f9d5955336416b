// SPDX-License-Identifier: GPL-2.0-or-later
#include "stepping/score.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace selftest {

void Score::add(const Chain& truth, const Chain& kernel) {
    Tally& here = by_pc_[truth.front()];
    here.steps++;
    if (kernel == truth) {
        return;
    }
    here.wrong++;
    const auto first_wrong = std::ranges::mismatch(truth, kernel).in1;
    const std::uint64_t guilty = first_wrong == truth.begin() ? truth.front() : first_wrong[-1];
    misses_.try_emplace(guilty, Miss{0, truth.front()}).first->second.steps++;
}

Score::Score(pid_t pid) {
    std::ifstream maps(fmt::format("/proc/{}/maps", pid));
    for (std::string line; std::getline(maps, line);) {
        Region region;
        std::uint64_t end = 0;
        char dash = 0;
        std::string unused;
        std::istringstream(line) >> std::hex >> region.start >> dash >> end >> unused >>
            region.offset >> unused >> unused >> region.path;
        regions_by_end_[end] = region;
    }
}

Tally Score::tally(const std::string& file) const {
    Tally sum;
    for (const auto& [pc, here] : by_pc_) {
        if (place_of(pc).find(file) != std::string::npos) {
            sum.steps += here.steps;
            sum.wrong += here.wrong;
        }
    }
    return sum;
}

std::string Score::worst_misses(std::size_t count) const {
    std::vector<std::pair<std::uint64_t, Miss>> worst(misses_.begin(), misses_.end());
    std::ranges::stable_sort(worst, std::greater{},
                             [](const auto& item) { return item.second.steps; });
    worst.resize(std::min(count, worst.size()));
    std::string text;
    for (const auto& [guilty, miss] : worst) {
        text += fmt::format("#   {} lost at {}", miss.steps, place_of(guilty));
        text += guilty == miss.first_pc ? "\n" : ", from " + place_of(miss.first_pc) + "\n";
    }
    if (misses_.size() > count) {
        text += fmt::format("#   and at {} more addresses\n", misses_.size() - count);
    }
    return text;
}

std::string Score::place_of(std::uint64_t address) const {
    const auto found = regions_by_end_.upper_bound(address);
    if (found == regions_by_end_.end() || address < found->second.start) {
        return fmt::format("{:#x}", address);
    }
    const Region& region = found->second;
    return fmt::format("{}+{:#x}", region.path.substr(region.path.rfind('/') + 1),
                       address - region.start + region.offset);
}

}  // namespace selftest
