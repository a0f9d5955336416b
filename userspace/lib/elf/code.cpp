// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/code.hpp"

#include <algorithm>

namespace sframe {

bool is_code(const Section& section) {
    return (section.flags & SHF_EXECINSTR) != 0 && section.type != SHT_NOBITS && section.size != 0;
}

std::vector<Code> find_code(const ElfFile& elf, std::span<const std::uint64_t> addresses) {
    std::vector<Code> candidates;
    for (const Section& section : elf.sections()) {
        const std::uint64_t start = addresses.empty() ? section.address : addresses[section.index];
        if (is_code(section)) {
            candidates.push_back({{start, start + section.size}, section.offset, section.name});
        }
    }
    const bool has_code_sections = !candidates.empty();
    for (const Segment& segment : elf.segments()) {
        if (!has_code_sections && segment.type == PT_LOAD && (segment.flags & PF_X) != 0) {
            const Range range{segment.address, segment.address + segment.file_size};
            candidates.push_back({range, segment.offset, {}});
        }
    }

    // Whatever the headers claim, the code is no larger than the file, which bounds the work.
    std::vector<Code> found;
    std::uint64_t room = elf.file().size();
    std::ranges::stable_sort(candidates, {}, &Code::start);
    for (const Code& code : candidates) {
        const bool in_file =
            code.size() <= room && elf.file().contains(code.file_offset, code.size());
        if (in_file && code.start < code.end && (found.empty() || found.back().end <= code.start)) {
            found.push_back(code);
            room -= code.size();
        }
    }
    return found;
}

}  // namespace sframe
