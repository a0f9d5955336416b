// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "elf/die_index.hpp"
#include "elf/elf_file.hpp"

namespace sframe::lint {

// From addresses to source lines, by the file's own DWARF.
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
