// SPDX-License-Identifier: GPL-2.0-or-later
#include "supply/moved_text.hpp"

#include <algorithm>

namespace sframe::supply {
namespace {

// A JIT can have thousands of mappings.
constexpr std::size_t max_suspects = 64;
// Segments that are aligned for huge pages have gaps of up to that size between them.
constexpr std::uint64_t max_gap = 2 << 20;

bool is_anonymous(const Vma& vma) {
    return vma.path.empty() || vma.path.starts_with("[anon:") ||
           vma.path.starts_with("/anon_hugepage");
}

bool is_file(const Vma& vma) {
    return vma.inode != 0 && !is_anonymous(vma);
}

}  // namespace

std::vector<Suspect> find_suspects(std::span<const Vma> vmas) {
    std::vector<Suspect> suspects;
    for (std::size_t i = 0; i < vmas.size() && suspects.size() < max_suspects; i++) {
        const Vma& code = vmas[i];
        if (code.permissions != "r-xp" || !is_anonymous(code)) {
            continue;
        }
        if (i > 0 && is_file(vmas[i - 1]) && code.start - vmas[i - 1].end <= max_gap) {
            suspects.push_back({&code, &vmas[i - 1]});
        }
        if (i + 1 < vmas.size() && is_file(vmas[i + 1]) &&
            vmas[i + 1].start - code.end <= max_gap) {
            suspects.push_back({&code, &vmas[i + 1]});
        }
    }
    return suspects;
}

std::vector<Copy> possible_copies(const Suspect& suspect, std::span<const Extent> segments) {
    const Vma& code = *suspect.code;
    const std::uint64_t page_size = getpagesize();
    std::vector<Copy> copies;
    for (const Extent& segment : segments) {
        // The copy carries on from its neighbour, or else it begins where the segment does.
        for (const std::uint64_t offset :
             {suspect.neighbour->offset + (code.start - suspect.neighbour->start),
              segment.offset / page_size * page_size}) {
            const std::uint64_t first = std::max(offset, segment.offset);
            const std::uint64_t last =
                std::min(offset + (code.end - code.start), segment.offset + segment.size);
            const Copy copy{code.start + (first - offset), code.start + (last - offset), first};
            if (first < last && std::ranges::count(copies, copy) == 0) {
                copies.push_back(copy);
            }
        }
    }
    return copies;
}

}  // namespace sframe::supply
