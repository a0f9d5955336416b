// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/generate.hpp"

#include <algorithm>

#include "gen/sources.hpp"

namespace sframe::gen {
namespace {

constexpr std::uint64_t page_size = 4096;

std::uint64_t first_free_page(const ElfFile& elf) {
    std::uint64_t end = 0;
    for (const Segment& segment : elf.segments()) {
        if (segment.type == PT_LOAD) {
            end = std::max(end, segment.address + segment.memory_size);
        }
    }
    return (end + page_size - 1) / page_size * page_size;
}

// Returns how many function entries the source added.
std::size_t fill_gaps(void (*source)(const ElfFile&, Encoder&), const ElfFile& elf,
                      Encoder& encoder) {
    const std::size_t before = encoder.num_functions();
    source(elf, encoder);
    return encoder.num_functions() - before;
}

}  // namespace

sframe_code code_of(const ElfFile& elf) {
    sframe_code code{};
    code.abi = SFRAME_ABI_AMD64;
    for (const Segment& segment : elf.segments()) {
        if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0 && segment.file_size != 0 &&
            code.num_segments < SFRAME_MAX_SEGMENTS) {
            if (!elf.file().contains(segment.offset, segment.file_size) ||
                segment.address + segment.file_size < segment.address) {
                throw FileError(elf.name(), "is truncated: its code lies outside the file");
            }
            code.segments[code.num_segments++] = {segment.address, segment.offset,
                                                  segment.file_size};
        }
    }
    return code;
}

bool is_in_code(const sframe_code& code, Range range) {
    const auto holds_it = [&](const sframe_segment& segment) {
        return sframe_fits(range.start - segment.address, range.size(), segment.size);
    };
    return range.size() <= UINT32_MAX &&
           std::any_of(code.segments, code.segments + code.num_segments, holds_it);
}

Range first_gap(std::span<const Range> covered, Range range) {
    auto next = std::partition_point(covered.begin(), covered.end(),
                                     [&](const Range& other) { return other.end <= range.start; });
    for (; next != covered.end() && next->start <= range.start && range.size() != 0; ++next) {
        range.start = std::min(next->end, range.end);
    }
    if (next != covered.end() && range.size() != 0) {
        range.end = std::min(range.end, next->start);
    }
    return range;
}

void require_supported(const ElfFile& elf) {
    if (elf.machine() != EM_X86_64 || !elf.is_64_bit() || elf.is_big_endian()) {
        throw FileError(elf.name(), "is not for x86-64");
    }
    if (elf.type() != ET_EXEC && elf.type() != ET_DYN) {
        throw FileError(elf.name(), "is not an executable or a shared library");
    }
}

Table generate(const ElfFile& elf, Dialect dialect) {
    require_supported(elf);
    Table table;
    Encoder encoder(dialect);
    add_from_cfi(elf, dialect, encoder, table);
    table.inferred_functions = fill_gaps(add_linker_stubs, elf, encoder);
    table.own_functions = fill_gaps(add_from_own_table, elf, encoder);
    table.inferred_functions += fill_gaps(add_entry_point, elf, encoder);

    table.address = first_free_page(elf);
    table.section = encoder.finish(table.address);
    table.covered = encoder.covered();
    table.rows = encoder.num_rows();
    return table;
}

}  // namespace sframe::gen
