// SPDX-License-Identifier: GPL-2.0-or-later
#include "steps/regions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace selftest {

std::vector<CodeRegion> code_regions(pid_t pid) {
    std::vector<CodeRegion> regions;
    std::ifstream maps(fmt::format("/proc/{}/maps", pid));
    for (std::string line; std::getline(maps, line);) {
        CodeRegion region;
        char dash = 0;
        std::string permissions;
        std::string unused;
        std::istringstream fields(line);
        fields >> std::hex >> region.start >> dash >> region.end >> permissions >> region.offset >>
            unused >> unused >> std::ws;
        std::getline(fields, region.path);
        if (permissions.find('x') != std::string::npos) {
            regions.push_back(region);
        }
    }
    return regions;
}

const CodeRegion* region_at(const std::vector<CodeRegion>& regions, std::uint64_t address) {
    const auto found = std::ranges::upper_bound(regions, address, {}, &CodeRegion::end);
    return found != regions.end() && address >= found->start ? &*found : nullptr;
}

}  // namespace selftest
