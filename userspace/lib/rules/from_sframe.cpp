// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/from_sframe.hpp"

#include <algorithm>

namespace sframe {
namespace {

// Reads the rows as if the function, or one of its stubs, were at `range`.
void read_rows_at(const sframe_section& section, sframe_function function, Range range,
                  RuleMap& map) {
    const auto address_of = [&](const sframe_row& row) {
        return range.start + std::min<std::uint64_t>(row.start, range.size());
    };
    const auto add = [&](sframe_row& row, std::uint64_t end) {
        if (function.key_b && (row.rule.flags & SFRAME_RULE_RA_SIGNED) != 0) {
            row.rule.flags |= rule_signed_with_key_b;
        }
        row.rule.flags &= ~SFRAME_RULE_CHECKED;
        row.rule.saves = {};
        if (row.rule.kind != SFRAME_RULE_NONE) {
            map.append({address_of(row), end}, row.rule);
        }
    };

    // A row ends where the next starts, so two are held.
    sframe_row rows[2]{};
    sframe_row* last = &rows[0];
    sframe_row* next = &rows[1];
    if (function.num_rows == 0) {
        sframe_rowless_rule(&section, &function, &last->rule);
    }
    sframe_refusal refusal{};
    for (std::uint32_t left = function.num_rows;
         left != 0 && sframe_read_row(&section, &function, next, &refusal); left--) {
        add(*last, address_of(*next));
        std::swap(last, next);
    }
    add(*last, range.end);
}

}  // namespace

void read_function_rules(const sframe_section& section, const sframe_function& function,
                         RuleMap& map) {
    const Range range{function.start, function.start + function.size};
    map.start_function();
    if (function.period == 0) {
        return read_rows_at(section, function, range, map);
    }
    RuleMap stub;
    read_rows_at(section, function, {0, function.period}, stub);
    for (std::uint64_t offset = 0; offset < range.size(); offset += function.period) {
        const auto place = [&](std::uint64_t in_stub) {
            return range.start + std::min(offset + in_stub, range.size());
        };
        for (const Span span : stub) {
            map.append({place(span.start), place(span.end)}, span.rule);
        }
    }
}

RuleMap read_section_rules(const sframe_section& section, std::span<const BadFunction> left_out) {
    RuleMap map;
    for (std::uint32_t index = 0; index < section.num_fdes; index++) {
        sframe_function function{};
        sframe_refusal refusal{};
        sframe_read_function(&section, index, &function, &refusal);
        if (!left_out.empty() && left_out.front().function.pos == function.pos) {
            left_out = left_out.subspan(1);
        } else {
            read_function_rules(section, function, map);
        }
    }
    return map;
}

}  // namespace sframe
