// SPDX-License-Identifier: GPL-2.0-or-later
// The executable mappings of a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace selftest {

struct CodeRegion {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    std::string path;  // as /proc shows it
};

std::vector<CodeRegion> code_regions(pid_t pid);
// Null if there is none.
const CodeRegion* region_at(const std::vector<CodeRegion>& regions, std::uint64_t address);

}  // namespace selftest
