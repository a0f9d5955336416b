// SPDX-License-Identifier: GPL-2.0-or-later
#include "fix/append.hpp"

#include "core/core.hpp"
#include "fix/contents.hpp"
#include "fix/headers.hpp"

namespace sframe::fix {
namespace {

// The end of all that the headers describe, apart from the parts that are written anew.
std::uint64_t end_of_what_stays(const Headers& headers, const File& file) {
    std::uint64_t end = headers.segment_table().end;
    const auto keep = [&](Range range) {
        if (range.size() != 0 && file.contains(range.start, range.size())) {
            end = std::max(end, range.end);
        }
    };
    for (const Elf64_Phdr& segment : headers.segments) {
        keep(file_range(segment));
    }
    for (std::size_t index = 1; index < headers.sections.size(); index++) {
        if (index != headers.names_index && index != headers.unloaded_index) {
            keep(file_range(headers.sections[index]));
        }
    }
    return end;
}

}  // namespace

Rewrite plan_append(const File& file, std::vector<std::uint8_t> contents) {
    constexpr std::uint64_t alignment = 8;
    // It is our own, since libelf changes the header of a section that it expands.
    const ElfFile elf(file);
    Headers headers(elf);
    if (headers.sections.size() + 1 >= SHN_LORESERVE) {
        throw FileError(file.name(), "has too many sections for the module; use --loadable");
    }
    Rewrite rewrite;
    rewrite.kept_bytes = bytes_to_keep(file, end_of_what_stays(headers, file), headers.rewritten(),
                                       !headers.sections.empty());
    // strip would take a new list of sections for all that the file holds, and drop the code.
    if (headers.sections.empty()) {
        rewrite.patches.push_back({rewrite.kept_bytes, std::move(contents)});
        return rewrite;
    }

    Elf64_Shdr section{};
    section.sh_type = SHT_PROGBITS;
    section.sh_offset = align_up(rewrite.kept_bytes, alignment);
    section.sh_size = contents.size();
    section.sh_addralign = alignment;
    headers.set_section(headers.unloaded_index, SFRAME_UNLOADED_SECTION, section);
    rewrite.patches = std::move(headers).write(file_range(section).end);
    rewrite.patches.push_back({section.sh_offset, std::move(contents)});
    return rewrite;
}

}  // namespace sframe::fix
