// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/die_index.hpp"

#include <dwarf.h>

namespace sframe {

void DieIndex::add(Dwarf_Die die, std::uint64_t lowest) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    std::ptrdiff_t next = 0;
    while ((next = dwarf_ranges(&die, next, &base, &start, &end)) > 0) {
        if (start >= lowest && start < end) {
            ranges_.emplace(start, Extent{end, die});
        }
    }
}

Dwarf_Die* DieIndex::find(std::uint64_t address) {
    const auto after = ranges_.upper_bound(address);
    if (after == ranges_.begin()) {
        return nullptr;
    }
    Extent& range = std::prev(after)->second;
    return address < range.end ? &range.die : nullptr;
}

DieIndex index_units(Dwarf* dwarf, std::uint64_t lowest) {
    DieIndex units;
    Dwarf_CU* cursor = nullptr;
    Dwarf_Die unit{};
    while (dwarf_get_units(dwarf, cursor, &cursor, nullptr, nullptr, &unit, nullptr) == 0) {
        if (unit.addr) {
            units.add(unit, lowest);
        }
    }
    return units;
}

SourceLine line_at(Dwarf_Die* unit, std::uint64_t address) {
    Dwarf_Line* row = unit ? dwarf_getsrc_die(unit, address) : nullptr;
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    int line = 0;
    if (!file || dwarf_lineno(row, &line) != 0) {
        return {};
    }
    Dwarf_Attribute attribute;
    const char* directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    // libdw has put the directory before those names that had none of their own.
    const bool is_whole = !directory || file[0] == '/' ||
                          std::string_view(file).starts_with(std::string(directory) + '/');
    return {file, line, is_whole ? "" : directory};
}

}  // namespace sframe
