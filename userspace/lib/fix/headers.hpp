// SPDX-License-Identifier: GPL-2.0-or-later
// A linked file's headers, taken out to be changed and written back.
#pragma once

#include "elf/elf_file.hpp"
#include "fix/rewrite.hpp"

namespace sframe::fix {

inline Range file_range(const Elf64_Phdr& segment) {
    return {segment.p_offset, segment.p_offset + segment.p_filesz};
}

inline Range file_range(const Elf64_Shdr& section) {
    return {section.sh_offset,
            section.sh_offset + (section.sh_type == SHT_NOBITS ? 0 : section.sh_size)};
}

inline bool overlap(Range one, Range other) {
    return std::max(one.start, other.start) < std::min(one.end, other.end);
}

struct Headers {
    // Throws FileError unless all that they describe is in the file.
    explicit Headers(const ElfFile& elf);

    Range segment_table() const {
        return {file.e_phoff, file.e_phoff + segments.size() * sizeof(Elf64_Phdr)};
    }
    Range section_table() const {
        return {file.e_shoff, file.e_shoff + sections.size() * sizeof(Elf64_Shdr)};
    }
    // What any rewrite writes anew or drops: the section headers, their names and an unloaded
    // table.
    std::vector<Range> rewritten() const;

    // Makes the section at `index` anew, or adds it if that is 0. It keeps its name if it has it.
    void set_section(std::size_t index, std::string_view name, Elf64_Shdr section);
    // Puts the section names and headers at `offset`, and all others where `file` says.
    std::vector<Patch> write(std::uint64_t offset) &&;

    Elf64_Ehdr file{};
    std::vector<Elf64_Phdr> segments;
    std::vector<Elf64_Shdr> sections;  // can be empty
    std::size_t names_index = 0;
    std::string names;
    std::size_t unloaded_index = 0;
    Range unloaded;  // the table and its footer, which need have no section
};

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}

}  // namespace sframe::fix
