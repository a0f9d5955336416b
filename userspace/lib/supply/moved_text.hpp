// SPDX-License-Identifier: GPL-2.0-or-later
// Servers copy their code onto anonymous memory at the same address, to get huge pages. Such a
// copy may use its file's table, once it has been seen to equal the file.
#pragma once

#include <span>

#include "base/proc_maps.hpp"
#include "supply/device.hpp"

namespace sframe::supply {

// Addresses of a process, and the offset in a file that the first would be a copy of.
struct Copy {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;

    bool operator==(const Copy&) const = default;
};

// Anonymous code, and a mapping of a file beside it. A file's data stays when its code moves.
struct Suspect {
    const Vma* code;
    const Vma* neighbour;
};

std::vector<Suspect> find_suspects(std::span<const Vma> vmas);

// The ways in which the suspect could be a copy of the neighbour's executable `segments`.
std::vector<Copy> possible_copies(const Suspect& suspect, std::span<const Extent> segments);

}  // namespace sframe::supply
