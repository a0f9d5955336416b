// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/headers.hpp"

#include <algorithm>

#include "core/file.hpp"
#include "elf/dynamic.hpp"
#include "elf/file_order.hpp"

namespace sframe::fix {
namespace {

// Far above any real address, and low enough that sums of them cannot wrap.
constexpr std::uint64_t max_address = std::uint64_t{1} << 57;

template <typename Record>
Patch patch_of(std::uint64_t offset, std::span<Record> records, Elf_Type type) {
    make_little_endian(records, type);
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(records.data());
    return {offset, {bytes, bytes + records.size_bytes()}};
}

}  // namespace

Headers::Headers(const ElfFile& elf) {
    const auto require = [&](bool condition) {
        if (!condition) {
            throw FileError(elf.name(), "is cut short, or its headers are malformed");
        }
    };
    const auto is_in_file = [&](Range range) {
        return range.size() == 0 || elf.file().contains(range.start, range.size());
    };
    require(!elf.has_damaged_sections() && gelf_getehdr(elf.handle(), &file));
    segments.resize(elf.segments().size());
    for (std::size_t index = 0; index < segments.size(); ++index) {
        Elf64_Phdr& segment = segments[index];
        require(gelf_getphdr(elf.handle(), static_cast<int>(index), &segment));
        require(segment.p_type == SFRAME_SEGMENT_TYPE || is_in_file(file_range(segment)));
        require(segment.p_type != PT_LOAD ||
                (std::max({segment.p_vaddr, segment.p_memsz, segment.p_offset}) < max_address &&
                 segment.p_filesz <= segment.p_memsz));
    }
    require(elf.find_segment(PT_LOAD) && file.e_phoff >= sizeof(file) &&
            is_in_file(segment_table()));
    if (file.e_shoff == 0) {
        if (const sframe_segment table = find_unloaded(elf.file()).table; table.size != 0) {
            unloaded = {table.offset, elf.file().size()};
        }
        return;
    }
    sections.resize(elf.sections().size());
    for (std::size_t index = 0; index < sections.size(); ++index) {
        require(gelf_getshdr(elf_getscn(elf.handle(), index), &sections[index]));
        require(index == 0 || is_in_file(file_range(sections[index])));
    }
    require(elf_getshdrstrndx(elf.handle(), &names_index) == 0 && names_index != 0 &&
            names_index < sections.size() && file.e_shentsize == sizeof(Elf64_Shdr) &&
            (sections[names_index].sh_flags & SHF_COMPRESSED) == 0 && is_in_file(section_table()));
    names = as_text(elf.contents(elf.sections()[names_index]));
    const Section* section = elf.find_section(SFRAME_UNLOADED_SECTION);
    if (section && section->index != 0 && section->index != names_index &&
        (section->flags & SHF_ALLOC) == 0) {
        unloaded_index = section->index;
        unloaded = file_range(sections[unloaded_index]);
    }
}

std::vector<Range> Headers::rewritten() const {
    return {section_table(), sections.empty() ? Range{} : file_range(sections[names_index]),
            unloaded};
}

void Headers::set_section(std::size_t index, std::string_view name, Elf64_Shdr section) {
    if (index == 0) {
        index = sections.size();
        sections.emplace_back();
    }
    section.sh_name = sections[index].sh_name;
    if (string_at(as_bytes(names), section.sh_name) != name) {
        section.sh_name = names.size();
        names.append(name).push_back('\0');
    }
    sections[index] = section;
}

std::vector<Patch> Headers::write(std::uint64_t offset) && {
    std::vector<Patch> patches;
    if (!sections.empty()) {
        Elf64_Shdr& name_section = sections[names_index];
        name_section.sh_flags &= ~static_cast<Elf64_Xword>(SHF_ALLOC);
        name_section.sh_addr = 0;
        name_section.sh_offset = offset;
        name_section.sh_size = names.size();
        patches.push_back({offset, {names.begin(), names.end()}});

        // A count that the ELF header has no room for goes in the null section.
        const bool is_many = sections.size() >= SHN_LORESERVE;
        file.e_shnum = is_many ? 0 : sections.size();
        sections.front().sh_size = is_many ? sections.size() : 0;
        file.e_shoff = align_up(offset + names.size(), alignof(Elf64_Shdr));
        patches.push_back(patch_of(file.e_shoff, std::span(sections), ELF_T_SHDR));
    }
    file.e_phnum = segments.size();
    patches.push_back(patch_of(file.e_phoff, std::span(segments), ELF_T_PHDR));
    patches.push_back(patch_of(0, std::span(&file, 1), ELF_T_EHDR));
    return patches;
}

}  // namespace sframe::fix
