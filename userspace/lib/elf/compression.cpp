// SPDX-License-Identifier: GPL-2.0-or-later
#include "elf/compression.hpp"

#include <zstd.h>

#include <algorithm>
#include <climits>

namespace sframe {
namespace {

// The older form has no flag. It starts with this, and the full size as a big-endian number.
constexpr std::string_view gnu_prefix = ".zdebug_";
constexpr std::string_view gnu_magic = "ZLIB";
constexpr std::size_t gnu_header_bytes = gnu_magic.size() + sizeof(std::uint64_t);

constexpr std::uint32_t zstd_compression = 2;  // ELFCOMPRESS_ZSTD, which older headers lack

// Compilers' output shrinks about fivefold, while a hostile section can grow a thousandfold.
constexpr std::uint64_t max_expansion = 64;
constexpr std::uint64_t always_allowed_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t max_expanded_bytes = std::uint64_t{1} << 30;

// libelf decompresses in place and keeps the result. An earlier call, or libdw, may have done
// that already, so this goes by what libelf holds now.
class Decompressor {
public:
    Decompressor(const ElfFile& elf, const Section& section)
        : elf_(elf), section_(section), handle_(elf_getscn(elf.handle(), section.index)) {}

    Bytes run() const {
        GElf_Shdr header;
        require(gelf_getshdr(handle_, &header) != nullptr);
        if ((header.sh_flags & SHF_COMPRESSED) != 0) {
            expand_standard();
        } else if (section_.name.starts_with(gnu_prefix) &&
                   as_text(held()).starts_with(gnu_magic)) {
            expand_gnu();
        }
        return held();
    }

private:
    [[noreturn]] void refuse(const std::string& why) const {
        throw FileError(elf_.name(), "has a " + std::string(section_.name) +
                                         " that cannot be decompressed (" + why + ")");
    }

    void require(bool libelf_succeeded) const {
        if (!libelf_succeeded) {
            const char* reason = elf_errmsg(-1);
            refuse(reason ? reason : "invalid data");
        }
    }

    Bytes held() const {
        const Elf_Data* data = elf_getdata(handle_, nullptr);
        require(data != nullptr);
        return {static_cast<const std::uint8_t*>(data->d_buf), data->d_size};
    }

    void check_size(std::uint64_t claimed) const {
        const std::uint64_t in_proportion = always_allowed_bytes + section_.size * max_expansion;
        if (claimed > std::min(in_proportion, max_expanded_bytes)) {
            refuse("its " + std::to_string(section_.size) + " bytes claim to hold " +
                   std::to_string(claimed) + ", which is too many");
        }
    }

    void expand_standard() const {
        GElf_Chdr header;
        require(gelf_getchdr(handle_, &header) != nullptr);
        check_size(header.ch_size);
        if (header.ch_type == zstd_compression) {
            expand_zstd(header.ch_size);
        } else {
            require(elf_compress(handle_, 0, 0) >= 0);
        }
    }

    // Debian 12's libelf has no zstd. This leaves the section as a later one would.
    void expand_zstd(std::uint64_t size) const {
        const Bytes packed = held().subspan(gelf_fsize(elf_.handle(), ELF_T_CHDR, 1, EV_CURRENT));
        const std::span<std::uint8_t> room = elf_.allocate(size);
        const std::size_t result =
            ZSTD_decompress(room.data(), room.size(), packed.data(), packed.size());
        if (result != size) {
            refuse(ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : "it is cut short");
        }
        for (Elf_Data* data : {elf_getdata(handle_, nullptr), elf_rawdata(handle_, nullptr)}) {
            require(data != nullptr);
            data->d_buf = room.data();
            data->d_size = room.size();
            data->d_type = ELF_T_BYTE;
        }
        GElf_Shdr header;
        require(gelf_getshdr(handle_, &header) != nullptr);
        header.sh_flags &= ~static_cast<GElf_Xword>(SHF_COMPRESSED);
        require(gelf_update_shdr(handle_, &header) != 0);
    }

    void expand_gnu() const {
        const Bytes bytes = held();
        if (bytes.size() < gnu_header_bytes) {
            refuse("its header is cut short");
        }
        std::uint64_t claimed = 0;
        for (const std::uint8_t byte : bytes.first(gnu_header_bytes).subspan(gnu_magic.size())) {
            claimed = claimed << CHAR_BIT | byte;
        }
        check_size(claimed);
        require(elf_compress_gnu(handle_, 0, 0) >= 0);
    }

    const ElfFile& elf_;
    const Section& section_;
    Elf_Scn* handle_;
};

}  // namespace

Bytes expanded_contents(const ElfFile& elf, const Section& section) {
    // In a confined process libelf cannot learn the file's size, and would believe any.
    if (!elf.file().contains(section.offset, section.size)) {
        throw FileError(elf.name(), "has a " + std::string(section.name) +
                                        " that runs past the end of the file");
    }
    const bool compressed =
        (section.flags & SHF_COMPRESSED) != 0 || section.name.starts_with(gnu_prefix);
    return compressed ? Decompressor(elf, section).run() : elf.contents(section);
}

DwarfPtr begin_dwarf(const ElfFile& elf) {
    for (const Section& section : elf.sections()) {
        GElf_Chdr header;
        if ((section.flags & SHF_COMPRESSED) != 0 &&
            gelf_getchdr(elf_getscn(elf.handle(), section.index), &header) &&
            header.ch_type == zstd_compression) {
            try {
                expanded_contents(elf, section);
            } catch (const FileError&) {
                continue;  // libdw passes over it, as over any that it cannot read
            }
        }
    }
    return DwarfPtr(dwarf_begin_elf(elf.handle(), DWARF_C_READ, nullptr));
}

}  // namespace sframe
