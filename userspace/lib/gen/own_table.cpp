// SPDX-License-Identifier: GPL-2.0-or-later
// The file's own .sframe. A supplied table replaces it, so it must lose none of its rules.
#include <algorithm>

#include "gen/sources.hpp"

namespace sframe::gen {
namespace {

// The section's header, and what the module makes of the section.
struct Compiled {
    sframe_section section{};
    Verdict verdict;
};

Compiled compile(const ElfFile& elf, Bytes bytes, std::uint64_t address, Dialect dialect) {
    Compiled result;
    if (sframe_read_header(&result.section, bytes.data(), bytes.size(), address,
                           &result.verdict.refusal)) {
        result.section.allow_extended = dialect == Dialect::extended;
        result.verdict = compile_table(result.section, code_of(elf));
    }
    return result;
}

Compiled compile_own(const ElfFile& elf) {
    const Segment* segment = elf.find_segment(SFRAME_SEGMENT_TYPE);
    if (segment == nullptr || !elf.file().contains(segment->offset, segment->file_size)) {
        return {};
    }
    return compile(elf, elf.contents(*segment), segment->address, Dialect::standard);
}

// The rows that a look-up can select, of a function that the module accepts.
std::vector<Row> read_rows(const sframe_section& section, sframe_function function) {
    std::vector<Row> rows(1);
    if (function.num_rows == 0) {
        sframe_rowless_rule(&section, &function, &rows.front().rule);
    }
    const std::uint32_t limit = function.period != 0 ? function.period : function.size;
    sframe_refusal refusal{};
    sframe_row row{};
    for (std::uint32_t left = function.num_rows; left > 0; left--) {
        if (!sframe_read_row(&section, &function, &row, &refusal) || row.start >= limit) {
            break;
        }
        if (row.start == rows.back().offset) {
            rows.pop_back();
        }
        rows.push_back({row.start, row.rule});
    }
    return rows;
}

// Adds the part of a function that lies in `gap`. Its first row is at offset zero.
void add_part(Range function, std::span<const Row> rows, Range gap, Encoder& encoder) {
    const std::uint32_t skipped = gap.start - function.start;
    std::vector<Row> part;
    auto row = std::ranges::upper_bound(rows, skipped, {}, &Row::offset) - 1;
    for (; row != rows.end() && function.start + row->offset < gap.end; ++row) {
        append_row(part, std::max(row->offset, skipped) - skipped, row->rule);
    }
    encoder.add_function(gap, part);
}

void add_uncovered(const sframe_section& section, const sframe_function& function,
                   std::span<const Range> covered, Encoder& encoder) {
    const Range range{function.start, function.start + function.size};
    Range gap = first_gap(covered, range);
    if (gap.size() == 0) {
        return;
    }
    const std::vector<Row> rows = read_rows(section, function);
    for (; gap.size() != 0; gap = first_gap(covered, {gap.end, range.end})) {
        if (function.period == 0) {
            add_part(range, rows, gap, encoder);
        } else if ((gap.start - range.start) % function.period == 0) {
            encoder.add_stubs(gap, function.period, rows);
        }
    }
}

}  // namespace

void add_from_own_table(const ElfFile& elf, Encoder& encoder) {
    const Compiled own = compile_own(elf);
    if (!own.verdict.table) {
        return;
    }
    const std::vector<Range> covered = encoder.covered();
    auto next_bad = own.verdict.bad_functions.begin();
    for (std::uint32_t index = 0; index < own.section.num_fdes; index++) {
        sframe_function function{};
        sframe_refusal refusal{};
        sframe_read_function(&own.section, index, &function, &refusal);
        if (next_bad != own.verdict.bad_functions.end() && next_bad->function.pos == function.pos) {
            ++next_bad;
        } else {
            add_uncovered(own.section, function, covered, encoder);
        }
    }
}

Verdict compile_generated(const ElfFile& elf, const Table& table) {
    return compile(elf, table.section, table.address, Dialect::extended).verdict;
}

bool own_table_is_enough(const ElfFile& elf, const Table& table) {
    const Verdict own = compile_own(elf).verdict;
    if (!own.table || !own.bad_functions.empty()) {
        return false;
    }
    const Verdict generated = compile_generated(elf, table);
    if (!generated.table) {
        return true;
    }
    for (const Range& range : table.covered) {
        for (std::uint64_t address = range.start; address < range.end; address++) {
            const sframe_rule* wanted = sframe_lookup(generated.table.get(), address);
            const sframe_rule* found = sframe_lookup(own.table.get(), address);
            if (wanted != nullptr && (found == nullptr || !same_rule(*found, *wanted))) {
                return false;
            }
        }
    }
    return true;
}

}  // namespace sframe::gen
