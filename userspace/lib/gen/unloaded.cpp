// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/unloaded.hpp"

#include <endian.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "core/file.hpp"
#include "elf/code.hpp"

namespace sframe::gen {
namespace {

std::uint32_t code_crc(const ElfFile& elf) {
    constexpr std::uint64_t chunk_bytes = 1 << 16;
    std::vector<std::uint8_t> chunk;
    uLong crc = 0;
    for (const Code& code : find_code(elf)) {
        const std::uint64_t address = htole64(code.start);
        crc = crc32(crc, reinterpret_cast<const Bytef*>(&address), sizeof(address));
        for (std::uint64_t done = 0; done < code.size(); done += chunk.size()) {
            chunk.resize(std::min(chunk_bytes, code.size() - done));
            elf.file().copy(code.file_offset + done, chunk);
            crc = crc32(crc, chunk.data(), chunk.size());
        }
    }
    return crc;
}

// Many functions begin alike, so it is taken from the middle.
sframe_excerpt excerpt_of(const ElfFile& elf, Range function) {
    sframe_excerpt excerpt{};
    const std::uint64_t size = std::min<std::uint64_t>(function.size(), sizeof(excerpt.bytes));
    const std::uint64_t address = function.start + (function.size() - size) / 2;
    const Bytes bytes = elf.bytes_at(address, size);
    excerpt.address = htole64(address);
    excerpt.size = bytes.size();
    std::ranges::copy(bytes, excerpt.bytes);
    return excerpt;
}

}  // namespace

std::optional<Unloaded> read_unloaded(const ElfFile& elf) {
    const auto [place, refusal] = find_unloaded(elf.file());
    if (place.size == 0) {
        return refusal.error == SFRAME_ERR_OK ? std::nullopt : std::optional(Unloaded{{}, refusal});
    }
    Unloaded unloaded{{elf.file().read(place.offset, place.size), 0}, refusal};
    sframe_footer footer;
    std::memcpy(&footer, elf.file().read(place.offset + place.size, sizeof(footer)).data(),
                sizeof(footer));
    if (refusal.error == SFRAME_ERR_OK && le32toh(footer.code_crc) != code_crc(elf)) {
        unloaded.refusal.error = SFRAME_ERR_STALE;
    }
    return unloaded;
}

std::vector<std::uint8_t> with_footer(const ElfFile& elf, const Encoded& table) {
    sframe_footer footer{};
    // They are evenly spread, from the first function to the last.
    for (std::size_t index = 0; index < SFRAME_NR_EXCERPTS; index++) {
        const std::size_t number = index * (table.functions.size() - 1) / (SFRAME_NR_EXCERPTS - 1);
        footer.excerpts[index] = excerpt_of(elf, table.functions[number]);
    }
    footer.code_crc = htole32(code_crc(elf));
    footer.table_size = htole32(table.section.size());
    footer.version = htole64(SFRAME_UNLOADED_VERSION);
    std::memcpy(footer.magic, SFRAME_UNLOADED_MAGIC, sizeof(footer.magic));

    std::vector<std::uint8_t> bytes(table.section.size() + sizeof(footer));
    std::ranges::copy(table.section, bytes.begin());
    std::memcpy(bytes.data() + table.section.size(), &footer, sizeof(footer));
    return bytes;
}

}  // namespace sframe::gen
