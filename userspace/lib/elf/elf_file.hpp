// SPDX-License-Identifier: GPL-2.0-or-later
// The headers of an ELF file of any class and byte order.
#pragma once

#include <gelf.h>

#include <list>
#include <optional>

#include "base/file.hpp"

namespace sframe {

inline constexpr std::string_view elf_magic = ELFMAG;

struct Segment {
    std::uint32_t type;
    std::uint32_t flags;
    std::uint64_t offset;
    std::uint64_t address;
    std::uint64_t file_size;
    std::uint64_t memory_size;
};

struct Section {
    std::string_view name;
    std::uint32_t index;
    std::uint32_t type;
    std::uint64_t flags;
    std::uint64_t address;
    std::uint64_t offset;
    std::uint64_t size;
    std::uint32_t link;
    std::uint32_t info;
};

struct EndElf {
    void operator()(Elf* elf) const { elf_end(elf); }
};
using ElfPtr = std::unique_ptr<Elf, EndElf>;

// libelf's view of any file. Throws FileError.
ElfPtr begin_elf(const File& file);

File own_vdso();

// For one thread at a time. Names and bytes that come from it are valid while it lives.
// Anything that reads may throw FileError.
class ElfFile {
public:
    // Throws if it is not ELF, or if its ELF or program headers are malformed.
    explicit ElfFile(File file);
    static ElfFile open(const std::string& path) { return ElfFile(File::open(path)); }

    const File& file() const { return file_; }
    const std::string& name() const { return file_.name(); }
    Elf* handle() const { return elf_.get(); }  // for libelf and libdw

    std::uint16_t type() const { return header_.e_type; }
    std::uint16_t machine() const { return header_.e_machine; }
    std::uint64_t entry() const { return header_.e_entry; }
    std::uint64_t program_headers_offset() const { return header_.e_phoff; }
    bool is_64_bit() const { return header_.e_ident[EI_CLASS] == ELFCLASS64; }
    bool is_big_endian() const { return header_.e_ident[EI_DATA] == ELFDATA2MSB; }

    const std::vector<Segment>& segments() const { return segments_; }
    // By index, the null section included. Empty if the headers are absent or damaged.
    const std::vector<Section>& sections() const { return sections_; }
    bool has_damaged_sections() const { return damaged_sections_; }

    // The first that matches, or null.
    const Segment* find_segment(std::uint32_t type) const;
    const Section* find_section(std::string_view name) const;
    // The PT_LOAD segment whose bytes in the file include this address, or null.
    const Segment* load_segment_at(std::uint64_t address) const;
    std::optional<std::uint64_t> address_of_offset(std::uint64_t offset) const;

    Bytes contents(const Segment& segment) const;
    Bytes contents(const Section& section) const;  // empty for SHT_NOBITS
    // Up to `length` bytes at a link-time address; fewer where the segment ends.
    Bytes bytes_at(std::uint64_t address, std::uint64_t length) const;
    // An unsigned number of bytes.size() <= 8 bytes, in the file's byte order.
    std::uint64_t number(Bytes bytes) const;
    // Zeros that live as long as the file, for libelf to point at.
    std::span<std::uint8_t> allocate(std::size_t size) const { return buffers_.emplace_back(size); }

private:
    void read_segments();
    bool read_sections();

    File file_;
    mutable std::list<std::vector<std::uint8_t>> buffers_;
    ElfPtr elf_;
    GElf_Ehdr header_{};
    std::vector<Segment> segments_;
    std::vector<Section> sections_;
    bool damaged_sections_ = false;
};

// The .eh_frame section, or without section headers what PT_GNU_EH_FRAME leads to. Empty if
// there is none. An object file's is not relocated.
Region find_eh_frame(const ElfFile& elf);

}  // namespace sframe
