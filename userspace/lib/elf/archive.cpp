// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/archive.hpp"

#include <ar.h>

#include <fmt/core.h>

#include "elf/elf_file.hpp"

namespace sframe {

bool is_archive(const File& file) {
    return file.starts_with(ARMAG);
}

bool is_thin_archive(const File& file) {
    return file.starts_with("!<thin>\n");
}

std::vector<ArchiveMember> archive_members(const File& archive) {
    const ElfPtr parent = begin_elf(archive);
    std::vector<ArchiveMember> members;
    std::uint64_t end = SARMAG;
    Elf_Cmd command = archive.fd() >= 0 ? ELF_C_READ : ELF_C_READ_MMAP;
    while (const ElfPtr member{elf_begin(archive.fd(), command, parent.get())}) {
        const Elf_Arhdr* header = elf_getarhdr(member.get());
        if (!header) {
            break;
        }
        const auto offset = static_cast<std::uint64_t>(elf_getbase(member.get()));
        const auto size = static_cast<std::uint64_t>(header->ar_size);
        if (header->ar_name[0] != '/') {
            members.push_back({header->ar_name, offset, size});
        }
        end = offset + size;
        command = elf_next(member.get());
    }
    // libelf ends the list in the same way after the last member and at a damaged one.
    if (end + end % 2 < archive.size()) {
        throw FileError(archive.name(),
                        fmt::format("has a damaged archive member at offset {:#x}", end));
    }
    return members;
}

}  // namespace sframe
