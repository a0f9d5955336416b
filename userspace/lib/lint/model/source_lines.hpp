// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.hpp"
#include "lint/model/report.hpp"

namespace sframe::lint {

// From addresses to source lines, by the file's own DWARF.
class SourceLines {
public:
    // `addresses` is the result of section_addresses().
    SourceLines(const ElfFile& elf, std::span<const std::uint64_t> addresses);

    SourceLine find(std::uint64_t address);

private:
    struct EndDwarf {
        void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
    };
    struct UnitRange {
        std::uint64_t start;
        std::uint64_t end;
        Dwarf_Die unit;
    };

    std::unique_ptr<Dwarf, EndDwarf> dwarf_;
    std::vector<UnitRange> ranges_;  // .debug_aranges would do, but clang does not write it
};

}  // namespace sframe::lint
