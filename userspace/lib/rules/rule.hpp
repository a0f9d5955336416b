// SPDX-License-Identifier: GPL-2.0-or-later
// An unwind rule, in the core's own form, and when two of them mean the same.
#pragma once

#include <cstring>
#include <string>

#include "arch/arch.hpp"

namespace sframe {

// Flags of a rule that only the tools know. No table holds them.
inline constexpr std::uint8_t rule_signed_with_key_b = 0x40;
inline constexpr std::uint8_t rule_fp_undefined = 0x80;  // the caller's FP is lost, so any is right

// Just after a call, plus what has been pushed since: CFA = SP + `cfa_offset`.
sframe_rule sp_rule(const Arch& arch, std::int32_t cfa_offset);
sframe_rule outermost_rule();
// Of kind SFRAME_RULE_NONE. It stands where a rule was shown to be wrong, and no other is sure.
sframe_rule withdrawn_rule();
// For the trampoline to which a signal handler returns.
sframe_rule sigreturn_rule(const Arch& arch);

// Whether it is the rule of a function's first instruction, apart from its flags.
bool is_entry_rule(const Arch& arch, const sframe_rule& rule);
// For a function that may have changed any callee-saved register.
sframe_saves all_lost(const Arch& arch);

inline bool same_place(const sframe_place& left, const sframe_place& right) {
    return left.how == right.how && left.base == right.base && left.offset == right.offset;
}

inline bool is_in_frame(const sframe_place& place) {
    return place.how == SFRAME_DEREF && place.base == SFRAME_BASE_CFA;
}

// Whether the CFA is one register plus a constant.
inline bool has_plain_cfa(const sframe_rule& rule) {
    return rule.cfa.how == SFRAME_VALUE && rule.cfa_addend == 0 &&
           (rule.flags & SFRAME_RULE_INDEXED) == 0 && !sframe_rule_switches_stack(&rule);
}

struct RuleParts {
    bool cfa = false;
    bool ra = false;
    bool fp = false;
    bool signal = false;
    bool clone = false;
    bool signing_key = false;

    bool any() const { return cfa || ra || fp || signal || clone || signing_key; }
};

// The parts in which `found` would take a walk elsewhere than `expected`, however each is spelt.
RuleParts differences(const Arch& arch, const sframe_rule& found, const sframe_rule& expected);

inline bool same_rule(const Arch& arch, const sframe_rule& found, const sframe_rule& expected) {
    return !differences(arch, found, expected).any();
}

// "CFA=sp+16 RA=[CFA-8] FP=same", where "[x]" is the word in memory at x.
std::string describe(const Arch& arch, const sframe_rule& rule,
                     RuleParts parts = {.cfa = true, .ra = true, .fp = true});

inline bool same_bytes(const sframe_rule& left, const sframe_rule& right) {
    return std::memcmp(&left, &right, sizeof(left)) == 0;
}

}  // namespace sframe
