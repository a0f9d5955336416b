// SPDX-License-Identifier: GPL-2.0-or-later
#include "cfi/row.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace sframe::cfi {
namespace {

static_assert(static_cast<int>(How::same) == SFRAME_SAME &&
              static_cast<int>(How::value) == SFRAME_VALUE &&
              static_cast<int>(How::deref) == SFRAME_DEREF);

bool is_located(const Place& place) {
    return place.how == How::value || place.how == How::deref;
}

sframe_place to_place(const Place& place) {
    if (!is_located(place)) {
        return {};
    }
    return {.offset = place.offset, .base = place.base, .how = static_cast<u8>(place.how)};
}

// Restates a place that counts from the CFA as one that counts from the CFA's register.
bool rebase(sframe_place& place, const sframe_place& cfa) {
    if (place.how == SFRAME_SAME || place.base != SFRAME_BASE_CFA) {
        return true;
    }
    place.base = cfa.base;
    return cfa.how == SFRAME_VALUE &&
           !__builtin_add_overflow(place.offset, cfa.offset, &place.offset);
}

bool sp_differs_from_cfa(const Place& sp) {
    constexpr Place the_cfa{.base = SFRAME_BASE_CFA, .how = How::value};
    return sp.how != How::same && sp.how != How::undefined && sp != the_cfa;
}

// longjmp and setcontext point their CFA at a buffer, and give SP a rule of its own.
bool make_sp_the_cfa(sframe_rule& rule, const Place& sp) {
    sframe_place cfa = to_place(sp);
    if (!is_located(sp) || !rebase(cfa, rule.cfa) || !rebase(rule.ra, rule.cfa) ||
        !rebase(rule.fp, rule.cfa)) {
        return false;
    }
    rule.cfa = cfa;
    return true;
}

void add_cfa_extras(sframe_rule& rule, const Cfa& cfa) {
    rule.cfa_addend = cfa.addend;
    if (cfa.hop) {
        rule.stack_switch.hops[rule.stack_switch.num_hops++] = *cfa.hop;
    }
    if (cfa.index_scale != 0) {
        rule.flags |= SFRAME_RULE_INDEXED;
        rule.index_reg = cfa.index_register;
        rule.index_shift = std::countr_zero(cfa.index_scale);
    }
}

}  // namespace

sframe_rule to_rule(const Row& row, std::uint64_t pc) {
    sframe_rule rule{};
    if (row.ra.how == How::undefined) {
        rule.kind = SFRAME_RULE_OUTERMOST;
        return rule;
    }
    if (!is_located(row.cfa.place) || row.ra.how == How::unsupported ||
        row.fp.how == How::unsupported) {
        return {};
    }

    rule.kind = SFRAME_RULE_STEP;
    rule.flags =
        (row.signal ? SFRAME_RULE_SIGNAL : 0) | (row.ra_signed ? SFRAME_RULE_RA_SIGNED : 0);
    rule.cfa = to_place(row.cfa.place);
    rule.ra = to_place(row.ra);
    rule.fp = to_place(row.fp);
    const Stubs& stubs = row.cfa.stubs;
    if (stubs.period != 0 && pc % stubs.period >= stubs.switch_at) {
        rule.cfa.offset += stubs.extra;
    }

    if (sp_differs_from_cfa(row.sp)) {
        return !row.cfa.hop && make_sp_the_cfa(rule, row.sp) ? rule : sframe_rule{};
    }
    add_cfa_extras(rule, row.cfa);
    return rule;
}

std::uint64_t rule_end(const Row& row, std::uint64_t pc) {
    const Stubs& stubs = row.cfa.stubs;
    if (stubs.period == 0) {
        return row.end;
    }
    const std::uint64_t phase = pc % stubs.period;
    const std::uint64_t next_phase = phase < stubs.switch_at ? stubs.switch_at : stubs.period;
    return pc + std::min(next_phase - phase, row.end - pc);
}

}  // namespace sframe::cfi
