// SPDX-License-Identifier: GPL-2.0-or-later
// The lines of /proc/PID/maps.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

namespace sframe {

struct Vma {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string permissions;  // as in "r-xp"
    std::uint64_t offset = 0;
    dev_t device = 0;
    std::uint64_t inode = 0;
    std::string path;
};

std::vector<Vma> parse_vmas(std::istream& maps);
// Empty if the process is gone, or may not be read.
std::vector<Vma> vmas_of(pid_t pid);

}  // namespace sframe
