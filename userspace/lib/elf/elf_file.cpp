// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/elf_file.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <climits>

namespace sframe {
namespace {

FileError libelf_error(const File& file, const std::string& part) {
    const char* reason = elf_errmsg(-1);
    return {file.name(), "has " + part + " (" + (reason ? reason : "invalid data") + ")"};
}

}  // namespace

ElfPtr begin_elf(const File& file) {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    ElfPtr elf;
    if (file.fd() >= 0) {
        elf.reset(elf_begin(file.fd(), ELF_C_READ, nullptr));
    } else {
        const std::string_view image = as_text(file.bytes());
        elf.reset(elf_memory(const_cast<char*>(image.data()), image.size()));
    }
    if (!elf) {
        throw libelf_error(file, "a malformed header");
    }
    return elf;
}

// Every process has the same image, whose section headers come last.
File own_vdso() {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) {
        throw std::runtime_error("this process has no vDSO");
    }
    const std::size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
    return File::from_bytes({reinterpret_cast<const std::uint8_t*>(header), size}, "[vdso]");
}

ElfFile::ElfFile(File file) : file_(std::move(file)) {
    if (!file_.starts_with(elf_magic)) {
        throw FileError(name(), "is not an ELF file");
    }
    elf_ = begin_elf(file_);
    if (elf_kind(handle()) != ELF_K_ELF || !gelf_getehdr(handle(), &header_)) {
        throw FileError(name(), "has a truncated or malformed ELF header");
    }
    read_segments();
    if (header_.e_shoff != 0 && !read_sections()) {
        sections_.clear();
        damaged_sections_ = true;
    }
}

void ElfFile::read_segments() {
    std::size_t count = 0;
    if (elf_getphdrnum(handle(), &count) != 0) {
        throw libelf_error(file_, "malformed program headers");
    }
    for (std::size_t index = 0; index < count; ++index) {
        GElf_Phdr header;
        if (!gelf_getphdr(handle(), static_cast<int>(index), &header)) {
            throw libelf_error(file_, "malformed program headers");
        }
        segments_.push_back({header.p_type, header.p_flags, header.p_offset, header.p_vaddr,
                             header.p_filesz, header.p_memsz});
    }
}

bool ElfFile::read_sections() {
    std::size_t count = 0;
    std::size_t names = 0;
    if (elf_getshdrnum(handle(), &count) != 0 || elf_getshdrstrndx(handle(), &names) != 0) {
        return false;
    }
    for (std::uint32_t index = 0; index < count; ++index) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(handle(), index), &header)) {
            return false;
        }
        const char* name = elf_strptr(handle(), names, header.sh_name);
        if (!name) {
            return false;
        }
        sections_.push_back({name, index, header.sh_type, header.sh_flags, header.sh_addr,
                             header.sh_offset, header.sh_size, header.sh_link, header.sh_info});
    }
    return count != 0;
}

const Segment* ElfFile::find_segment(std::uint32_t type) const {
    const auto found = std::ranges::find(segments_, type, &Segment::type);
    return found == segments_.end() ? nullptr : &*found;
}

const Section* ElfFile::find_section(std::string_view name) const {
    const auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() ? nullptr : &*found;
}

const Segment* ElfFile::load_segment_at(std::uint64_t address) const {
    for (const Segment& segment : segments_) {
        if (segment.type == PT_LOAD && address - segment.address < segment.file_size) {
            return &segment;
        }
    }
    return nullptr;
}

std::optional<std::uint64_t> ElfFile::address_of_offset(std::uint64_t offset) const {
    for (const Segment& segment : segments_) {
        if (segment.type == PT_LOAD && offset - segment.offset < segment.file_size) {
            return segment.address + (offset - segment.offset);
        }
    }
    return std::nullopt;
}

Bytes ElfFile::contents(const Segment& segment) const {
    return segment.file_size == 0 ? Bytes() : file_.read(segment.offset, segment.file_size);
}

Bytes ElfFile::contents(const Section& section) const {
    return section.type == SHT_NOBITS ? Bytes() : file_.read(section.offset, section.size);
}

Bytes ElfFile::bytes_at(std::uint64_t address, std::uint64_t length) const {
    const Segment* segment = load_segment_at(address);
    if (!segment) {
        return {};
    }
    const std::uint64_t skip = address - segment->address;
    return file_.read(segment->offset + skip, std::min(length, segment->file_size - skip));
}

std::uint64_t ElfFile::number(Bytes bytes) const {
    std::uint64_t value = 0;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        value = value << CHAR_BIT | bytes[is_big_endian() ? index : bytes.size() - 1 - index];
    }
    return value;
}

}  // namespace sframe
