// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/score.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace selftest {

void Score::add(const Chain& truth, const Walk& walk) {
    Tally& here = by_pc_[truth.front()];
    here.steps++;
    if (walk.is_called_exact && walk.chain == truth) {
        here.exact++;
        return;
    }
    const auto first_wrong = std::ranges::mismatch(truth, walk.chain).in1;
    const std::uint64_t guilty = first_wrong == truth.begin() ? truth.front() : first_wrong[-1];
    Miss& miss = misses_.try_emplace(guilty, Miss{.first_pc = truth.front()}).first->second;
    miss.steps++;
    if (walk.is_called_exact) {
        here.lies++;
        miss.lies++;
    }
}

Tally Score::tally(const std::string& file) const {
    Tally sum;
    for (const auto& [pc, here] : by_pc_) {
        if (place_of(pc).find(file) != std::string::npos) {
            sum.steps += here.steps;
            sum.exact += here.exact;
            sum.lies += here.lies;
        }
    }
    return sum;
}

std::string Score::worst_misses(std::size_t count) const {
    std::vector<std::pair<std::uint64_t, Miss>> worst(misses_.begin(), misses_.end());
    std::ranges::stable_sort(worst, std::greater{}, [](const auto& item) {
        return std::pair(item.second.lies, item.second.steps);
    });
    worst.resize(std::min(count, worst.size()));
    std::string text;
    for (const auto& [guilty, miss] : worst) {
        text += fmt::format("#   {} lost, {} of them called exact, at {}", miss.steps, miss.lies,
                            place_of(guilty));
        text += guilty == miss.first_pc ? "\n" : ", from " + place_of(miss.first_pc) + "\n";
    }
    if (misses_.size() > count) {
        text += fmt::format("#   and at {} more addresses\n", misses_.size() - count);
    }
    return text;
}

std::string Score::place_of(std::uint64_t address) const {
    const CodeRegion* region = region_at(regions_, address);
    if (region == nullptr) {
        return fmt::format("{:#x}", address);
    }
    return fmt::format("{}+{:#x}", region->path.substr(region->path.rfind('/') + 1),
                       address - region->start + region->offset);
}

}  // namespace selftest
