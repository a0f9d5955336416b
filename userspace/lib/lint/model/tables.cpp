// SPDX-License-Identifier: GPL-2.0-or-later
#include "lint/model/tables.hpp"

#include <algorithm>

#include "lint/model/object.hpp"
#include "rules/from_sframe.hpp"

namespace sframe::lint {
namespace {

std::size_t leading_zeros(Bytes bytes) {
    return std::ranges::find_if(bytes, [](std::uint8_t byte) { return byte != 0; }) - bytes.begin();
}

Region segment_contents(const ElfFile& elf) {
    const Segment* segment = elf.find_segment(SFRAME_SEGMENT_TYPE);
    if (!segment || !elf.file().contains(segment->offset, segment->file_size)) {
        return {};
    }
    // Removing the section can leave a segment that is full of zeros.
    const Bytes bytes = elf.contents(*segment);
    return leading_zeros(bytes) == bytes.size() ? Region{} : Region{bytes, segment->address};
}

// Higher when more functions lie in code, and start where .eh_frame has a function start too.
std::uint64_t plausibility(Binary& binary, const sframe_section& section) {
    std::uint64_t score = 0;
    for (std::uint32_t index = 0; index < section.num_fdes; ++index) {
        Function function;
        sframe_refusal ignored{};
        sframe_read_function(&section, index, &function.descriptor, &ignored);
        score += binary.code_holding(function.range()) != nullptr;
        score += std::ranges::binary_search(binary.eh_frame().fdes(), function.descriptor.start, {},
                                            &cfi::Fde::start);
    }
    return score;
}

// Assemblers always relocate a start relative to its field, whatever flag they write. Only GNU
// ld, which also sorts the table, makes the starts agree with the flag.
bool starts_are_relative(Binary& binary, const sframe_section& section) {
    if (binary.is_object() || (section.flags & SFRAME_F_START_PCREL) != 0) {
        return true;
    }
    if ((section.flags & SFRAME_F_SORTED) != 0) {
        return false;
    }
    sframe_section relative = section;
    relative.flags |= SFRAME_F_START_PCREL;
    return plausibility(binary, relative) > plausibility(binary, section);
}

}  // namespace

Tables read_tables(Binary& binary) {
    Tables tables;
    tables.unloaded = gen::read_unloaded(binary.elf());
    Region region;
    if (tables.unloaded) {
        region = tables.unloaded->table;
    } else {
        tables.section = find_sframe_section(binary.elf());
        region =
            tables.section ? binary.relocated(*tables.section) : segment_contents(binary.elf());
    }
    tables.bytes = region.bytes;

    for (std::uint64_t offset = 0; offset < tables.bytes.size();) {
        const Bytes rest = tables.bytes.subspan(offset);
        Table table{.offset = offset};
        if (!sframe_read_header(&table.section, rest.data(), rest.size(), region.address + offset,
                                &tables.refusal)) {
            break;
        }
        table.section.allow_extended = tables.unloaded.has_value();
        table.stored_flags = table.section.flags;
        if (starts_are_relative(binary, table.section)) {
            table.section.flags |= SFRAME_F_START_PCREL;
        }
        tables.list.push_back(table);
        tables.end = offset + table.section.length;
        // GNU ld leaves whole stale tables in the tail of the segment.
        if (!tables.section) {
            break;
        }
        offset = tables.end + leading_zeros(tables.bytes.subspan(tables.end));
    }
    return tables;
}

void Function::read_rules(RuleMap& rules) const {
    rules.clear();
    read_function_rules(*section, descriptor, rules);
}

void for_each_cfi_only_function(Binary& binary, const Functions& functions,
                                const std::function<void(Range, const RuleMap&)>& visit) {
    CfiSource cfi = binary.cfi_source();
    RuleMap rules;
    auto function = functions.begin();
    std::uint64_t reached = 0;
    for (const cfi::Fde& fde : binary.eh_frame().fdes()) {
        while (function != functions.end() && function->range().end <= fde.start) {
            ++function;
        }
        const Range range{fde.start, fde.end()};
        const bool is_covered =
            function != functions.end() && function->range().contains(fde.start);
        if (!is_covered && range.start >= reached && binary.code_holding(range)) {
            rules.clear();
            cfi.read(range, rules);
            reached = range.end;
            visit(range, rules);
        }
    }
}

}  // namespace sframe::lint
