// SPDX-License-Identifier: GPL-2.0-or-later
// The file that `sframectl gen` writes: headers, section names, and then the table.
#include <cstring>

#include "base/huge_pages.hpp"
#include "elf/file_order.hpp"
#include "gen/generate.hpp"

namespace sframe::gen {
namespace {

constexpr char section_names[] = "\0.sframe\0.shstrtab";
constexpr Elf64_Word table_name = 1;
constexpr Elf64_Word names_name = table_name + sizeof(".sframe");
constexpr std::size_t table_alignment = 8;

enum SectionIndex { null_index, table_index, names_index, num_sections };

struct alignas(table_alignment) Headers {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    Elf64_Shdr sections[num_sections];
    char names[sizeof(section_names)];
};

void describe_file(Elf64_Ehdr& header, const ElfFile& elf) {
    std::memcpy(header.e_ident, ELFMAG, SELFMAG);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    header.e_ident[EI_DATA] = ELFDATA2LSB;
    header.e_ident[EI_VERSION] = EV_CURRENT;
    header.e_type = elf.type();
    header.e_machine = elf.machine();
    header.e_version = EV_CURRENT;
    header.e_ehsize = sizeof(Elf64_Ehdr);
    header.e_phoff = offsetof(Headers, segment);
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = 1;
    header.e_shoff = offsetof(Headers, sections);
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = num_sections;
    header.e_shstrndx = names_index;
}

void describe_table(Headers& headers, const Table& table) {
    Elf64_Shdr& section = headers.sections[table_index];
    section.sh_name = table_name;
    section.sh_type = SFRAME_SECTION_TYPE;
    section.sh_flags = SHF_ALLOC;
    section.sh_addr = table.address;
    section.sh_offset = sizeof(Headers);
    section.sh_size = table.section.size();
    section.sh_addralign = table_alignment;

    Elf64_Phdr& segment = headers.segment;
    segment.p_type = SFRAME_SEGMENT_TYPE;
    segment.p_flags = PF_R;
    segment.p_offset = section.sh_offset;
    segment.p_vaddr = segment.p_paddr = section.sh_addr;
    segment.p_filesz = segment.p_memsz = section.sh_size;
    segment.p_align = table_alignment;
}

void describe_names(Headers& headers) {
    Elf64_Shdr& section = headers.sections[names_index];
    section.sh_name = names_name;
    section.sh_type = SHT_STRTAB;
    section.sh_offset = offsetof(Headers, names);
    section.sh_size = sizeof(section_names);
    section.sh_addralign = 1;
    std::memcpy(headers.names, section_names, sizeof(section_names));
}

}  // namespace

std::vector<std::uint8_t> table_file(const ElfFile& elf, const Table& table) {
    Headers headers;
    std::memset(&headers, 0, sizeof(headers));
    describe_file(headers.file, elf);
    describe_table(headers, table);
    describe_names(headers);
    make_little_endian(std::span(&headers.file, 1), ELF_T_EHDR);
    make_little_endian(std::span(&headers.segment, 1), ELF_T_PHDR);
    make_little_endian(std::span<Elf64_Shdr>(headers.sections), ELF_T_SHDR);

    std::vector<std::uint8_t> file;
    reserve_to_fill(file, sizeof(headers) + table.section.size());
    file.resize(sizeof(headers));
    std::memcpy(file.data(), &headers, sizeof(headers));
    file.insert(file.end(), table.section.begin(), table.section.end());
    return file;
}

}  // namespace sframe::gen
