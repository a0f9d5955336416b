// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/source_lines.hpp"

#include <algorithm>

#include "lint/model/object.hpp"

namespace sframe::lint {
namespace {

// In place, since libdw reads libelf's buffers, which it has already decompressed.
void relocate_debug_sections(const ElfFile& elf, std::span<const std::uint64_t> addresses) {
    for (const Section& section : elf.sections()) {
        if (!section.name.starts_with(".debug_") || (section.flags & SHF_GROUP) != 0) {
            continue;
        }
        const Elf_Data* data = elf_getdata(elf_getscn(elf.handle(), section.index), nullptr);
        if (data && data->d_buf) {
            relocate(elf, addresses, section,
                     {static_cast<std::uint8_t*>(data->d_buf), data->d_size});
        }
    }
}

}  // namespace

SourceLines::SourceLines(const ElfFile& elf, std::span<const std::uint64_t> addresses) {
    if (!elf.find_section(".debug_line")) {
        return;
    }
    dwarf_.reset(dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr));
    if (!dwarf_) {
        return;
    }
    if (elf.type() == ET_REL) {
        relocate_debug_sections(elf, addresses);
    }
    Dwarf_CU* cursor = nullptr;
    UnitRange range{};
    while (dwarf_get_units(dwarf_.get(), cursor, &cursor, nullptr, nullptr, &range.unit, nullptr) ==
           0) {
        Dwarf_Addr base = 0;
        std::ptrdiff_t next = 0;
        while (range.unit.addr &&
               (next = dwarf_ranges(&range.unit, next, &base, &range.start, &range.end)) > 0) {
            ranges_.push_back(range);
        }
    }
    std::ranges::stable_sort(ranges_, {}, &UnitRange::start);
}

SourceLine SourceLines::find(std::uint64_t address) {
    const auto after = std::ranges::upper_bound(ranges_, address, {}, &UnitRange::start);
    if (after == ranges_.begin() || address >= std::prev(after)->end) {
        return {};
    }
    Dwarf_Line* row = dwarf_getsrc_die(&std::prev(after)->unit, address);
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    int line = 0;
    if (!file || dwarf_lineno(row, &line) != 0) {
        return {};
    }
    return {file, line};
}

}  // namespace sframe::lint
