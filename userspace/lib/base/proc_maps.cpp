// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/proc_maps.hpp"

#include <sys/sysmacros.h>

#include <fstream>
#include <sstream>

#include <fmt/core.h>

namespace sframe {

std::vector<Vma> parse_vmas(std::istream& maps) {
    std::vector<Vma> vmas;
    for (std::string line; std::getline(maps, line);) {
        std::istringstream fields(line);
        Vma& vma = vmas.emplace_back();
        unsigned major = 0;
        unsigned minor = 0;
        char separator = 0;
        fields >> std::hex >> vma.start >> separator >> vma.end >> vma.permissions >> vma.offset >>
            major >> separator >> minor >> std::dec >> vma.inode;
        std::getline(fields >> std::ws, vma.path);
        vma.device = makedev(major, minor);
    }
    return vmas;
}

std::vector<Vma> vmas_of(pid_t pid) {
    std::ifstream maps(fmt::format("/proc/{}/maps", pid));
    return parse_vmas(maps);
}

}  // namespace sframe
