// SPDX-License-Identifier: GPL-2.0-or-later
#include "rules/rule.hpp"

#include <bit>
#include <cstring>

#include <fmt/core.h>

namespace sframe {
namespace {

// Flexible rows and DWARF expressions have more than one spelling for a place.
sframe_place canonical(sframe_place place, const sframe_place& cfa, std::uint16_t own_register) {
    if (place.how == SFRAME_VALUE && place.base == own_register && place.offset == 0) {
        return {};
    }
    std::int32_t from_cfa = 0;
    if (place.how != SFRAME_SAME && cfa.how == SFRAME_VALUE && place.base == cfa.base &&
        !__builtin_sub_overflow(place.offset, cfa.offset, &from_cfa)) {
        place.base = SFRAME_BASE_CFA;
        place.offset = from_cfa;
    }
    return place;
}

std::string register_text(const Arch& arch, std::uint16_t number) {
    const std::string name = number == SFRAME_BASE_CFA ? "CFA" : arch.register_name(number);
    return name.empty() ? fmt::format("reg{}", number) : name;
}

std::string displacement(std::int32_t offset) {
    return offset == 0 ? "" : fmt::format("{:+}", offset);
}

std::string place_text(const Arch& arch, const sframe_place& place, const std::string& index = {}) {
    if (place.how == SFRAME_SAME) {
        return "same";
    }
    const std::string sum = register_text(arch, place.base) + displacement(place.offset) + index;
    return place.how == SFRAME_DEREF ? fmt::format("[{}]", sum) : sum;
}

std::string switch_text(const Arch& arch, std::string text, const sframe_switch& stack_switch) {
    for (const std::int16_t hop : std::span(stack_switch.hops).first(stack_switch.num_hops)) {
        text = fmt::format("[{}{}]", text, displacement(hop));
    }
    if (stack_switch.last_step == SFRAME_LAST_DEPTH || stack_switch.last_step == SFRAME_LAST_SIZE) {
        text += stack_switch.last_step == SFRAME_LAST_DEPTH ? '-' : '+';
        text += place_text(arch, {stack_switch.operand, arch.abi.sp, SFRAME_DEREF});
    }
    return text;
}

}  // namespace

sframe_rule sp_rule(const Arch& arch, std::int32_t cfa_offset) {
    sframe_rule rule{};
    rule.kind = SFRAME_RULE_STEP;
    rule.cfa = {cfa_offset, arch.abi.sp, SFRAME_VALUE};
    if (arch.abi.fixed_ra != 0) {
        rule.ra = {arch.abi.fixed_ra, SFRAME_BASE_CFA, SFRAME_DEREF};
    }
    return rule;
}

sframe_rule outermost_rule() {
    sframe_rule rule{};
    rule.kind = SFRAME_RULE_OUTERMOST;
    return rule;
}

sframe_rule withdrawn_rule() {
    sframe_rule rule{};
    rule.flags = SFRAME_RULE_CHECKED;
    return rule;
}

bool is_entry_rule(const Arch& arch, const sframe_rule& rule) {
    const sframe_rule entry = sp_rule(arch, -arch.abi.fixed_ra);
    return rule.kind == SFRAME_RULE_STEP && has_plain_cfa(rule) &&
           same_place(rule.cfa, entry.cfa) && same_place(rule.ra, entry.ra) &&
           rule.fp.how == SFRAME_SAME;
}

sframe_saves all_lost(const Arch& arch) {
    sframe_saves saves{};
    for (int index = 0; index < std::popcount(arch.abi.saved_regs); index++) {
        sframe_saves_set(&saves, index, SFRAME_SLOT_LOST);
    }
    return saves;
}

sframe_rule sigreturn_rule(const Arch& arch) {
    sframe_section section{};
    section.abi = &arch.abi;
    section.version = SFRAME_V3;
    sframe_function function{};
    function.signal = true;
    sframe_rule rule{};
    sframe_rowless_rule(&section, &function, &rule);
    return rule;
}

RuleParts differences(const Arch& arch, const sframe_rule& found, const sframe_rule& expected) {
    if (found.kind != SFRAME_RULE_STEP || expected.kind != SFRAME_RULE_STEP) {
        const bool differ = found.kind != expected.kind;
        return {.cfa = differ, .ra = differ, .fp = differ};
    }
    const auto places_differ = [&](sframe_place sframe_rule::*place, std::uint16_t own_register) {
        return !same_place(canonical(found.*place, found.cfa, own_register),
                           canonical(expected.*place, expected.cfa, own_register));
    };
    const auto flag_differs = [&](unsigned flag) {
        return ((found.flags ^ expected.flags) & flag) != 0;
    };
    return {
        .cfa = !same_place(found.cfa, expected.cfa) || found.cfa_addend != expected.cfa_addend ||
               flag_differs(SFRAME_RULE_INDEXED) || found.index_reg != expected.index_reg ||
               found.index_shift != expected.index_shift ||
               std::memcmp(&found.stack_switch, &expected.stack_switch, sizeof(sframe_switch)) != 0,
        .ra = places_differ(&sframe_rule::ra, arch.abi.ra) ||
              flag_differs(SFRAME_RULE_RA_SIGNED | SFRAME_RULE_JUMPS),
        .fp = (expected.flags & rule_fp_undefined) == 0 &&
              places_differ(&sframe_rule::fp, arch.abi.fp),
        .signal = flag_differs(SFRAME_RULE_SIGNAL),
        .clone = flag_differs(SFRAME_RULE_AFTER_CLONE),
        .signing_key = !flag_differs(SFRAME_RULE_RA_SIGNED) && flag_differs(rule_signed_with_key_b),
    };
}

std::string describe(const Arch& arch, const sframe_rule& rule, RuleParts parts) {
    if (rule.kind == SFRAME_RULE_OUTERMOST) {
        return "RA=undefined (outermost frame)";
    }
    if (same_bytes(rule, withdrawn_rule())) {
        return "no rule";
    }
    if (rule.kind != SFRAME_RULE_STEP) {
        return "a rule that SFrame cannot express";
    }
    std::string text;
    if (parts.cfa) {
        std::string index;
        if ((rule.flags & SFRAME_RULE_INDEXED) != 0) {
            index =
                fmt::format("+{}*{}", register_text(arch, rule.index_reg), 1 << rule.index_shift);
        }
        text += fmt::format(" CFA={}{}",
                            switch_text(arch, place_text(arch, rule.cfa, index), rule.stack_switch),
                            displacement(rule.cfa_addend));
    }
    if (parts.ra) {
        const bool is_signed = (rule.flags & SFRAME_RULE_RA_SIGNED) != 0;
        text += fmt::format(" RA={}{}", place_text(arch, rule.ra), is_signed ? " (signed)" : "");
    }
    if (parts.fp) {
        text += fmt::format(" FP={}", place_text(arch, rule.fp));
    }
    if (text.empty() && parts.signing_key) {
        return (rule.flags & rule_signed_with_key_b) != 0 ? "signing key B" : "signing key A";
    }
    return text.erase(0, 1);
}

}  // namespace sframe
