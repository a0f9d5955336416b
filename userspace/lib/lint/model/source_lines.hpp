// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/die_index.hpp"
#include "elf/elf_file.hpp"

namespace sframe::lint {

inline bool has_source_lines(const ElfFile& elf) {
    return elf.find_section(".debug_line") || elf.find_section(".zdebug_line");
}

// From addresses to source lines, by one file's DWARF.
class SourceLines {
public:
    // `addresses` is the result of section_addresses().
    SourceLines(const ElfFile& elf, std::span<const std::uint64_t> addresses);

    SourceLine find(std::uint64_t address);

private:
    DwarfPtr dwarf_;
    DieIndex units_;
};

}  // namespace sframe::lint
