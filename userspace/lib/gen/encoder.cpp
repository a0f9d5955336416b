// SPDX-License-Identifier: GPL-2.0-or-later
#include "gen/encoder.hpp"

#include <endian.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace sframe::gen {
namespace {

constexpr std::size_t max_entry_rows = UINT16_MAX;
constexpr unsigned index_register_shift = 2;
constexpr sframe_place fixed_ra{SFRAME_AMD64_FIXED_RA, SFRAME_BASE_CFA, SFRAME_DEREF};

bool has_fixed_ra(const sframe_rule& rule) {
    return std::memcmp(&rule.ra, &fixed_ra, sizeof(fixed_ra)) == 0;
}

bool is_signal(const Row& row) {
    return (row.rule.flags & SFRAME_RULE_SIGNAL) != 0;
}

// The simplest type of entry that can hold the rule. Each type can hold all that a lower one can.
std::uint8_t entry_type(const sframe_rule& rule) {
    if (rule.kind == SFRAME_RULE_OUTERMOST) {
        return SFRAME_FDE_DEFAULT;
    }
    if (rule.cfa_addend != 0 || (rule.flags & (SFRAME_RULE_INDEXED | SFRAME_RULE_TRACKS_ANCHOR)) != 0) {
        return SFRAME_FDE_EXTENDED;
    }
    const bool plain_cfa = rule.cfa.how == SFRAME_VALUE &&
                           (rule.cfa.base == SFRAME_AMD64_SP || rule.cfa.base == SFRAME_AMD64_FP);
    const bool plain_fp = rule.fp.how == SFRAME_SAME || rule.fp.base == SFRAME_BASE_CFA;
    return plain_cfa && plain_fp && has_fixed_ra(rule) ? SFRAME_FDE_DEFAULT : SFRAME_FDE_FLEXIBLE;
}

// "CFA + offset" would need a control word of zero, which means that there is no rule.
bool is_cfa_value(const sframe_place& place) {
    return place.how == SFRAME_VALUE && place.base == SFRAME_BASE_CFA;
}

unsigned unsigned_width_code(std::uint32_t value) {
    return value <= UINT8_MAX ? 0 : value <= UINT16_MAX ? 1 : 2;
}

unsigned signed_width_code(std::int32_t value) {
    return std::in_range<s8>(value) ? 0 : std::in_range<s16>(value) ? 1 : 2;
}

void append_number(std::vector<std::uint8_t>& out, std::uint32_t value, unsigned width_code) {
    for (unsigned byte = 0; byte < 1U << width_code; byte++) {
        out.push_back(value >> (byte * CHAR_BIT));
    }
}

template <typename Record>
void append_record(std::vector<std::uint8_t>& out, const Record& record) {
    const std::size_t end = out.size();
    out.resize(end + sizeof(record));
    std::memcpy(out.data() + end, &record, sizeof(record));
}

// A row's data words. They all get the width of the widest.
class Words {
public:
    Words(const sframe_rule& rule, std::uint8_t type) {
        if (rule.kind == SFRAME_RULE_OUTERMOST) {
            return;
        }
        if (type == SFRAME_FDE_DEFAULT) {
            add_default(rule);
        } else {
            add_flexible(rule, type == SFRAME_FDE_EXTENDED);
        }
    }

    void append_to(std::vector<std::uint8_t>& out) const {
        out.push_back(base_ | count_ << SFRAME_FRE_COUNT_SHIFT |
                      width_code_ << SFRAME_FRE_WIDTH_SHIFT);
        for (const std::uint32_t word : std::span(words_).first(count_)) {
            append_number(out, word, width_code_);
        }
    }

private:
    void add_unsigned(std::uint32_t value) {
        words_[count_++] = value;
        width_code_ = std::max(width_code_, unsigned_width_code(value));
    }

    void add_signed(std::int32_t value) {
        words_[count_++] = value;
        width_code_ = std::max(width_code_, signed_width_code(value));
    }

    void add_default(const sframe_rule& rule) {
        base_ = rule.cfa.base == SFRAME_AMD64_SP ? SFRAME_FRE_BASE_SP : 0;
        add_signed(rule.cfa.offset);
        if (rule.fp.how != SFRAME_SAME) {
            add_signed(rule.fp.offset);
        }
    }

    void add_place(const sframe_place& place) {
        if (place.how == SFRAME_SAME) {
            return add_unsigned(0);
        }
        std::uint32_t control = place.how == SFRAME_DEREF ? SFRAME_FLEX_DEREF : 0;
        if (place.base != SFRAME_BASE_CFA) {
            control |= SFRAME_FLEX_REGISTER | place.base << SFRAME_FLEX_REG_SHIFT;
        }
        add_unsigned(control);
        add_signed(place.offset);
    }

    void add_extension(std::uint32_t tag, std::int32_t value) {
        add_unsigned(tag);
        add_signed(value);
    }

    void add_flexible(const sframe_rule& rule, bool extended) {
        const bool with_fp = extended || rule.fp.how != SFRAME_SAME;
        add_place(rule.cfa);
        if (with_fp || !has_fixed_ra(rule)) {
            add_place(has_fixed_ra(rule) ? sframe_place{} : rule.ra);
        }
        if (with_fp) {
            add_place(rule.fp);
        }
        if (rule.cfa_addend != 0) {
            add_extension(SFRAME_EXT_CFA_ADDEND, rule.cfa_addend);
        }
        if ((rule.flags & SFRAME_RULE_INDEXED) != 0) {
            add_extension(SFRAME_EXT_CFA_INDEX,
                          rule.index_reg << index_register_shift | rule.index_shift);
        }
        if ((rule.flags & SFRAME_RULE_TRACKS_ANCHOR) != 0) {
            add_extension(SFRAME_EXT_ANCHOR, rule.anchor_offset);
        }
    }

    std::array<std::uint32_t, SFRAME_FRE_COUNT_MASK> words_;
    unsigned count_ = 0;
    unsigned width_code_ = 0;
    unsigned base_ = 0;
};

}  // namespace

bool same_rule(const sframe_rule& left, const sframe_rule& right) {
    return std::memcmp(&left, &right, sizeof(left)) == 0;
}

void append_row(std::vector<Row>& rows, std::uint32_t offset, const sframe_rule& rule) {
    if (rows.empty() || !same_rule(rows.back().rule, rule)) {
        rows.push_back({offset, rule});
    }
}

sframe_rule sp_rule(std::int32_t offset) {
    sframe_rule rule{};
    rule.kind = SFRAME_RULE_STEP;
    rule.cfa = {offset, SFRAME_AMD64_SP, SFRAME_VALUE};
    rule.ra = fixed_ra;
    return rule;
}

bool Encoder::can_encode(const sframe_rule& rule) const {
    if (rule.kind != SFRAME_RULE_STEP) {
        return rule.kind == SFRAME_RULE_OUTERMOST;
    }
    if (rule.cfa.how == SFRAME_SAME || rule.cfa.base == SFRAME_BASE_CFA ||
        rule.ra.how == SFRAME_SAME || is_cfa_value(rule.ra) || is_cfa_value(rule.fp)) {
        return false;
    }
    return dialect_ == Dialect::extended || entry_type(rule) != SFRAME_FDE_EXTENDED;
}

void Encoder::add_function(Range range, std::span<const Row> rows) {
    while (!rows.empty()) {
        const Row& first = rows.front();
        std::size_t count = 1;
        if (can_encode(first.rule)) {
            while (count < std::min(rows.size(), max_entry_rows) && can_encode(rows[count].rule) &&
                   is_signal(rows[count]) == is_signal(first)) {
                count++;
            }
            const std::uint64_t end =
                count < rows.size() ? range.start + rows[count].offset : range.end;
            add_entry({range.start + first.offset, end}, 0, rows.first(count), first.offset);
        }
        rows = rows.subspan(count);
    }
}

void Encoder::add_stubs(Range range, std::uint8_t period, std::span<const Row> rows) {
    const auto fits = [&](const Row& row) {
        return can_encode(row.rule) && is_signal(row) == is_signal(rows.front());
    };
    if (!rows.empty() && std::ranges::all_of(rows, fits)) {
        add_entry(range, period, rows, 0);
    }
}

void Encoder::add_entry(Range range, std::uint8_t period, std::span<const Row> rows,
                        std::uint32_t origin) {
    std::uint8_t type = SFRAME_FDE_DEFAULT;
    for (const Row& row : rows) {
        type = std::max(type, entry_type(row.rule));
    }
    const unsigned start_width_code = unsigned_width_code(rows.back().offset - origin);
    const std::uint8_t info = start_width_code | (period != 0 ? SFRAME_FDE_PCMASK : 0) |
                              (is_signal(rows.front()) ? SFRAME_FDE_SIGNAL : 0);

    entries_.push_back({range, data_.size()});
    append_record(data_, sframe_attr_v3{htole16(rows.size()), info, type, period});
    for (const Row& row : rows) {
        append_number(data_, row.offset - origin, start_width_code);
        Words(row.rule, type).append_to(data_);
    }
    num_rows_ += rows.size();
}

std::vector<Encoder::Entry> Encoder::sorted_entries() const {
    const auto by_start = [](const Entry& left, const Entry& right) {
        return left.range.start < right.range.start;
    };
    // Nearly all arrive in order, and only the few that fill gaps come late.
    std::vector<Entry> entries = entries_;
    const auto late = std::is_sorted_until(entries.begin(), entries.end(), by_start);
    std::sort(late, entries.end(), by_start);
    std::inplace_merge(entries.begin(), late, entries.end(), by_start);
    return entries;
}

std::vector<Range> Encoder::covered() const {
    std::vector<Range> ranges;
    for (const Entry& entry : sorted_entries()) {
        ranges.push_back(entry.range);
    }
    return ranges;
}

std::vector<std::uint8_t> Encoder::finish(std::uint64_t address) const {
    const std::size_t index_bytes = entries_.size() * sizeof(sframe_fde_v3);
    const std::size_t bytes = sizeof(sframe_header) + index_bytes + data_.size();
    if (bytes > UINT32_MAX) {
        throw std::length_error("the table would be larger than 4 GiB");
    }

    sframe_header header{};
    header.magic = htole16(SFRAME_MAGIC);
    header.version = SFRAME_V3;
    header.flags = SFRAME_F_SORTED | SFRAME_F_START_PCREL;
    header.abi = SFRAME_ABI_AMD64;
    header.fixed_ra = SFRAME_AMD64_FIXED_RA;
    header.num_fdes = htole32(entries_.size());
    header.num_fres = htole32(num_rows_);
    header.fre_len = htole32(data_.size());
    header.fre_off = htole32(index_bytes);

    std::vector<std::uint8_t> section;
    section.reserve(bytes);
    append_record(section, header);
    for (const Entry& entry : sorted_entries()) {
        const std::uint64_t field = address + section.size();
        append_record(section,
                      sframe_fde_v3{static_cast<s64>(htole64(entry.range.start - field)),
                                    htole32(entry.range.size()), htole32(entry.data_offset)});
    }
    section.insert(section.end(), data_.begin(), data_.end());
    return section;
}

}  // namespace sframe::gen
