// SPDX-License-Identifier: GPL-2.0-or-later
// From addresses to DWARF's units, functions and lines.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace sframe {

struct EndDwarf {
    void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
};
using DwarfPtr = std::unique_ptr<Dwarf, EndDwarf>;

// Entries by the addresses that they cover.
class DieIndex {
public:
    // Ranges that start below `lowest` are left out: a linker moves discarded code to zero.
    void add(Dwarf_Die die, std::uint64_t lowest);
    Dwarf_Die* find(std::uint64_t address);

private:
    struct Extent {
        std::uint64_t end;
        Dwarf_Die die;
    };

    std::map<std::uint64_t, Extent> ranges_;
};

// .debug_aranges would do, but clang does not write it.
DieIndex index_units(Dwarf* dwarf, std::uint64_t lowest = 0);

struct SourceLine {
    std::string file;
    int line = 0;             // 0: unknown
    std::string directory{};  // where the compiler ran, if `file` counts from there
};

// `unit` can be null.
SourceLine line_at(Dwarf_Die* unit, std::uint64_t address);

}  // namespace sframe
