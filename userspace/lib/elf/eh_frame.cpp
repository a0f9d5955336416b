// SPDX-License-Identifier: GPL-2.0-or-later
// Finding .eh_frame.
#include <dwarf.h>

#include <algorithm>

#include "elf/elf_file.hpp"

namespace sframe {
namespace {

// .eh_frame_hdr as every linker writes it: a version, three encodings, a pointer to .eh_frame,
// a count, and that many pairs of a function's address and its FDE's.
constexpr std::size_t word = 4;
constexpr std::size_t pointer_encoding_pos = 1;
constexpr std::size_t count_encoding_pos = 2;
constexpr std::size_t table_encoding_pos = 3;
constexpr std::size_t pointer_pos = 4;
constexpr std::size_t count_pos = 8;
constexpr std::size_t table_pos = 12;

std::int64_t signed_word(const ElfFile& elf, Bytes bytes, std::size_t pos) {
    return static_cast<std::int32_t>(elf.number(bytes.subspan(pos, word)));
}

// Nothing records the section's size, and it need not have a terminator: the last FDE ends it.
std::optional<std::uint64_t> end_of_last_fde(const ElfFile& elf, const Region& header) {
    const Bytes bytes = header.bytes;
    if (bytes.size() < table_pos || bytes[count_encoding_pos] != DW_EH_PE_udata4 ||
        bytes[table_encoding_pos] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        return std::nullopt;
    }
    const std::uint64_t count = elf.number(bytes.subspan(count_pos, word));
    if (count == 0 || count * 2 * word > bytes.size() - table_pos) {
        return std::nullopt;
    }
    std::int64_t last = INT64_MIN;
    for (std::uint64_t index = 0; index < count; ++index) {
        last = std::max(last, signed_word(elf, bytes, table_pos + (2 * index + 1) * word));
    }
    const std::uint64_t fde = header.address + last;
    return fde + word + elf.number(elf.bytes_at(fde, word));
}

}  // namespace

Region find_eh_frame(const ElfFile& elf) {
    if (const Section* section = elf.find_section(".eh_frame")) {
        return {elf.contents(*section), section->address};
    }
    const Segment* segment = elf.find_segment(PT_GNU_EH_FRAME);
    if (!segment) {
        return {};
    }
    const Region header{elf.contents(*segment), segment->address};
    if (header.bytes.size() < count_pos || header.bytes[0] != 1 ||
        header.bytes[pointer_encoding_pos] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) {
        return {};
    }
    const std::uint64_t start =
        header.address + pointer_pos + signed_word(elf, header.bytes, pointer_pos);
    const std::uint64_t end = end_of_last_fde(elf, header).value_or(UINT64_MAX);
    return {elf.bytes_at(start, end - start), start};
}

}  // namespace sframe
