// SPDX-License-Identifier: GPL-2.0-or-later
// Rules from .eh_frame.
#include <algorithm>

#include "cfi/eh_frame.hpp"
#include "elf/dynamic.hpp"
#include "gen/sources.hpp"

namespace sframe::gen {
namespace {

bool has_cfa_in_bx(const cfi::EhFrame& frame) {
    cfi::RowReader reader(frame);
    for (const cfi::Fde& fde : frame.fdes()) {
        reader.start(fde);
        while (const cfi::Row* row = reader.next()) {
            if (row->cfa.place.base == SFRAME_AMD64_BX) {
                return true;
            }
        }
    }
    return false;
}

// Rows that track rbx miss the walker's fast path. They pay only in the dynamic loader, whose
// resolver keeps its CFA in rbx across deep calls. It is the library that needs no other.
cfi::TrackAnchor wants_bx(const ElfFile& elf, const cfi::EhFrame& frame, Dialect dialect) {
    if (dialect != Dialect::extended) {
        return cfi::TrackAnchor::no;
    }
    const DynamicInfo dynamic = read_dynamic(elf);
    const bool could_be_loader = !dynamic.soname.empty() && dynamic.needed.empty();
    return could_be_loader && has_cfa_in_bx(frame) ? cfi::TrackAnchor::yes : cfi::TrackAnchor::no;
}

std::string_view why_not_encodable(const sframe_rule& rule) {
    if (rule.kind == SFRAME_RULE_NONE) {
        return "a DWARF expression of an unknown form";
    }
    if (Encoder(Dialect::extended).can_encode(rule)) {
        return "a CFA that standard SFrame cannot express; 'add' and 'serve' cover it";
    }
    return "a rule that SFrame cannot express";
}

class Translator {
public:
    Translator(const cfi::EhFrame& frame, cfi::TrackAnchor track_anchor, Encoder& encoder, Table& table)
        : reader_(frame), track_anchor_(track_anchor), encoder_(encoder), omissions_(table.omissions) {}

    // Where FDEs overlap, the earlier one keeps the addresses.
    void translate(const cfi::Fde& fde) {
        position_ = std::max(position_, fde.start);
        function_start_ = position_;
        reader_.start(fde);
        while (const cfi::Row* row = reader_.next()) {
            if (row->cfa.stubs.period != 0) {
                add_stubs(*row);
            } else {
                add_rows(*row, row->end);
            }
        }
        end_function();
        if (position_ < fde.end()) {
            omit({position_, fde.end()}, reader_.error());
        }
    }

private:
    void add_rows(const cfi::Row& row, std::uint64_t end) {
        while (position_ < end) {
            const std::uint64_t next = std::min(cfi::rule_end(row, position_), end);
            const sframe_rule rule = cfi::to_rule(row, position_, track_anchor_);
            if (!encoder_.can_encode(rule)) {
                omit({position_, next}, why_not_encodable(rule));
            }
            append_row(rows_, position_ - function_start_, rule);
            position_ = next;
        }
    }

    // Readers disagree on whether a stub's phase counts from the function or from address zero.
    // An entry that starts on a stub boundary suits both.
    void add_stubs(const cfi::Row& row) {
        const std::uint8_t period = row.cfa.stubs.period;
        if (position_ < row.end) {
            add_rows(row, position_ + std::min(-position_ % period, row.end - position_));
        }
        if (position_ >= row.end) {
            return;
        }
        end_function();
        const std::uint32_t switch_at = row.cfa.stubs.switch_at;
        const Row stub[] = {{0, cfi::to_rule(row, 0, track_anchor_)},
                            {switch_at, cfi::to_rule(row, switch_at, track_anchor_)}};
        if (!encoder_.can_encode(stub[0].rule)) {
            omit({position_, row.end}, why_not_encodable(stub[0].rule));
        }
        encoder_.add_stubs({position_, row.end}, period, stub);
        function_start_ = position_ = row.end;
    }

    void end_function() {
        encoder_.add_function({function_start_, position_}, rows_);
        rows_.clear();
    }

    void omit(Range range, std::string_view reason) {
        if (!omissions_.empty() && omissions_.back().range.end == range.start &&
            omissions_.back().reason == reason) {
            omissions_.back().range.end = range.end;
        } else {
            omissions_.push_back({range, reason});
        }
    }

    cfi::RowReader reader_;
    cfi::TrackAnchor track_anchor_;
    Encoder& encoder_;
    std::vector<Omission>& omissions_;
    std::vector<Row> rows_;
    std::uint64_t function_start_ = 0;
    std::uint64_t position_ = 0;  // all before it is dealt with
};

}  // namespace

void add_from_cfi(const ElfFile& elf, Dialect dialect, Encoder& encoder, Table& table) {
    const sframe_code code = code_of(elf);
    const Region region = find_eh_frame(elf);
    const cfi::EhFrame frame({.bytes = region.bytes, .address = region.address});
    table.unreadable_entries = frame.problems().size();

    Translator translator(frame, wants_bx(elf, frame, dialect), encoder, table);
    for (const cfi::Fde& fde : frame.fdes()) {
        // Some linkers keep the FDEs of functions that they discard.
        if (is_in_code(code, {fde.start, fde.end()})) {
            translator.translate(fde);
        }
    }
}

}  // namespace sframe::gen
