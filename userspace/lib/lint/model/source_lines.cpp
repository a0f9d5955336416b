// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/source_lines.hpp"

#include "elf/compression.hpp"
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
    if (!has_source_lines(elf)) {
        return;
    }
    dwarf_ = begin_dwarf(elf);
    if (!dwarf_) {
        return;
    }
    if (elf.type() == ET_REL) {
        relocate_debug_sections(elf, addresses);
    }
    units_ = index_units(dwarf_.get());
}

SourceLine SourceLines::find(std::uint64_t address) {
    return line_at(units_.find(address), address);
}

}  // namespace sframe::lint
