// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/mini_debug_info.hpp"

#include <lzma.h>

namespace sframe::symbols {
namespace {

constexpr std::size_t max_expanded_bytes = std::size_t{256} << 20;
constexpr std::size_t expansion_step = std::size_t{64} << 10;

// Empty if it is damaged, or too large.
std::vector<std::uint8_t> expand_xz(Bytes packed) {
    std::vector<std::uint8_t> plain;
    lzma_stream stream = LZMA_STREAM_INIT;
    const std::unique_ptr<lzma_stream, decltype(&lzma_end)> owner(&stream, lzma_end);
    lzma_ret result = lzma_stream_decoder(&stream, max_expanded_bytes, 0);
    stream.next_in = packed.data();
    stream.avail_in = packed.size();
    while (result == LZMA_OK && stream.total_out < max_expanded_bytes) {
        plain.resize(stream.total_out + expansion_step);
        stream.next_out = &plain[stream.total_out];
        stream.avail_out = expansion_step;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    plain.resize(result == LZMA_STREAM_END ? stream.total_out : 0);
    return plain;
}

}  // namespace

std::optional<ElfFile> read_mini_debug_info(const ElfFile& elf) {
    const Section* section = elf.find_section(".gnu_debugdata");
    if (!section) {
        return std::nullopt;
    }
    try {
        return ElfFile(File::from_bytes(expand_xz(elf.contents(*section)), elf.name()));
    } catch (const FileError&) {
        return std::nullopt;
    }
}

}  // namespace sframe::symbols
